//! Calling a webhook. An [`Endpoint`] gives loopback addresses alone, and no name lookup, proxy or redirect is used.

use std::error::Error;
use std::pin::Pin;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use reconcile_sim_apiserver::{Callout, Endpoint};
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::trust;
use crate::api::NoReply;

/// Room for a patch, in base64, that replaces the largest object.
const MAX_REPLY_BYTES: usize = 8 << 20;

pub(super) type Failure = Box<dyn Error + Send + Sync>;

pub(super) fn dial(
    callout: &Callout,
    review: Value,
) -> Pin<Box<dyn Future<Output = Result<Value, NoReply>> + Send + '_>> {
    Box::pin(async move {
        let describe = |failure: Failure| format!("https://{}: {failure}", callout.endpoint.authority());
        let call = async {
            let stream = connect(&callout.endpoint).await.map_err(|failure| NoReply::Unreachable(describe(failure)))?;
            post(stream, callout, &review).await.map_err(|failure| NoReply::Failed(describe(failure)))
        };
        match tokio::time::timeout(callout.timeout, call).await {
            Ok(reply) => reply,
            Err(_) => {
                Err(NoReply::Failed(describe(format!("no answer within {} s", callout.timeout.as_secs()).into())))
            }
        }
    })
}

/// A reply may hold a Secret's values, so no failure quotes it.
async fn post(stream: TlsStream<TcpStream>, callout: &Callout, review: &Value) -> Result<Value, Failure> {
    let Callout { endpoint, timeout, .. } = callout;
    let request = Request::post(format!("{}?timeout={}s", endpoint.path(), timeout.as_secs()))
        .header(HOST, endpoint.authority())
        .header(USER_AGENT, "kube-apiserver-admission")
        .header(ACCEPT, "application/json, */*")
        .header(CONTENT_TYPE, "application/json")
        .body(Full::<Bytes>::from(review.to_string()))?;
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let exchange = async {
        let response = sender.send_request(request).await?;
        if !(StatusCode::OK..=StatusCode::PARTIAL_CONTENT).contains(&response.status()) {
            return Err(Failure::from(format!("it answered {}", response.status())));
        }
        Ok(Limited::new(response.into_body(), MAX_REPLY_BYTES).collect().await?.to_bytes())
    };
    // A connection that has ended may still have left a whole reply to be read.
    let body = tokio::select! {
        body = exchange => body?,
        never = async { drop(connection.await); std::future::pending::<Failure>().await } => return Err(never),
    };
    Ok(json::parse(&String::from_utf8_lossy(&body), Repeats::Replace).map_err(|_| "its answer is not JSON")?.value)
}

async fn connect(endpoint: &Endpoint) -> Result<TlsStream<TcpStream>, Failure> {
    let tls = TlsConnector::from(trust::config(&endpoint.ca_bundle())?);
    let mut first_failure = None;
    for socket in endpoint.sockets() {
        match TcpStream::connect(socket).await {
            Ok(stream) => {
                stream.set_nodelay(true)?;
                return Ok(tls.connect(ServerName::try_from(endpoint.host())?, stream).await?);
            }
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    Err(first_failure.map_or_else(|| "it has no address".into(), Failure::from))
}
