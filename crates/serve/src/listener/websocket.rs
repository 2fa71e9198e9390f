//! A watch over WebSocket, with one event in each text frame.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/endpoints/handlers`: `WatchServer.HandleWS`

use futures_util::{SinkExt, StreamExt};
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, UPGRADE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::Body;
use crate::api::whole;

/// A watcher has nothing to say but pings.
const MAX_RECEIVED_BYTES: usize = 4 << 10;

/// A client's wish for a WebSocket.
pub(super) struct Offer {
    accept: HeaderValue,
    connection: OnUpgrade,
}

/// A watch that waits for its connection.
pub(super) struct Upgraded {
    connection: OnUpgrade,
    events: Body,
}

impl Offer {
    pub(super) fn of<B>(request: &mut http::Request<B>) -> Option<Self> {
        let headers: &HeaderMap = request.headers();
        headers.get(UPGRADE).filter(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))?;
        let accept = derive_accept_key(headers.get(SEC_WEBSOCKET_KEY)?.as_bytes()).try_into().ok()?;
        Some(Self { accept, connection: hyper::upgrade::on(request) })
    }

    /// Turns the response of a watch into the handshake's, and keeps its events for later.
    pub(super) fn accept(self, response: &mut Response<Body>) -> Upgraded {
        *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
        *response.headers_mut() = HeaderMap::from_iter([
            (CONNECTION, HeaderValue::from_static("Upgrade")),
            (UPGRADE, HeaderValue::from_static("websocket")),
            (SEC_WEBSOCKET_ACCEPT, self.accept),
        ]);
        Upgraded { connection: self.connection, events: std::mem::replace(response.body_mut(), whole(String::new())) }
    }
}

impl Upgraded {
    /// Ends with the watch, or when the client goes.
    pub(super) async fn send_events(mut self) -> Result<(), Error> {
        let connection = TokioIo::new(self.connection.await.map_err(std::io::Error::other)?);
        let config = WebSocketConfig::default()
            .read_buffer_size(MAX_RECEIVED_BYTES)
            .max_frame_size(Some(MAX_RECEIVED_BYTES))
            .max_message_size(Some(MAX_RECEIVED_BYTES));
        let mut socket = WebSocketStream::from_raw_socket(connection, Role::Server, Some(config)).await;
        loop {
            tokio::select! {
                // Reading answers pings, and a close.
                received = socket.next() => if received.transpose()?.is_none() {
                    return Ok(());
                },
                frame = self.events.frame() => {
                    let Some(Ok(frame)) = frame else {
                        return socket.close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() })).await;
                    };
                    let lines = frame.into_data().unwrap_or_default();
                    for line in lines.split_inclusive(|byte| *byte == b'\n') {
                        socket.feed(Message::Text(lines.slice_ref(line).try_into()?)).await?;
                    }
                    socket.flush().await?;
                }
            }
        }
    }
}
