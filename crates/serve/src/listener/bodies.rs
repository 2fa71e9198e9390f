//! The memory that bodies hold on their way in and out.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Body as HttpBody;
use reconcile_sim_apiserver::Status;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Body;
use crate::api::{MAX_BODY_BYTES, too_large};

/// A body of this size needs no room, so large ones that stall cannot keep it out.
const SMALL_BYTES: usize = 64 << 10;
const REQUESTS_BYTES: usize = 64 << 20;
const ANSWERS_BYTES: usize = 256 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Bodies {
    requests: Arc<Semaphore>,
    answers: Arc<Semaphore>,
}

/// Bytes that give their room back when they are dropped.
struct Held<T> {
    bytes: T,
    room: OwnedSemaphorePermit,
}

impl<T: AsRef<[u8]>> AsRef<[u8]> for Held<T> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}

impl Bodies {
    pub(super) fn new() -> Self {
        Self { requests: Arc::new(Semaphore::new(REQUESTS_BYTES)), answers: Arc::new(Semaphore::new(ANSWERS_BYTES)) }
    }

    pub(super) async fn receive(&self, mut body: hyper::body::Incoming) -> Result<Bytes, Status> {
        if body.is_end_stream() {
            return Ok(Bytes::new());
        }
        let whole = async {
            let received = self.collect(&mut body).await;
            if received.is_err() {
                discard(body).await;
            }
            received
        };
        let late = |_| Status::new(504, "Timeout", format!("the request's body took more than {BODY_TIMEOUT:?}"));
        tokio::time::timeout(BODY_TIMEOUT, whole).await.map_err(late)?
    }

    /// Room is taken for what has come, and not for what a header promises.
    async fn collect(&self, body: &mut hyper::body::Incoming) -> Result<Bytes, Status> {
        let mut held = Held { bytes: Vec::new(), room: take(&self.requests, 0)? };
        while let Some(frame) = body.frame().await {
            let data = frame.map_err(|error| Status::bad_request(error.to_string()))?.into_data().unwrap_or_default();
            let length = held.bytes.len() + data.len();
            if length > MAX_BODY_BYTES {
                return Err(too_large());
            }
            if length > SMALL_BYTES {
                held.room.merge(take(&self.requests, data.len())?);
            }
            held.bytes.extend_from_slice(&data);
        }
        Ok(Bytes::from_owner(held))
    }

    /// Takes room for a large answer until its last byte is sent. One that is larger than all the room takes it all.
    pub(super) async fn send(&self, body: Body) -> Result<Body, Status> {
        let Some(length) = body.size_hint().exact().filter(|length| *length > SMALL_BYTES as u64) else {
            return Ok(body);
        };
        let room = take(&self.answers, length.min(ANSWERS_BYTES as u64) as usize)?;
        let Ok(collected) = body.collect().await;
        Ok(Full::new(Bytes::from_owner(Held { bytes: collected.to_bytes(), room })).boxed_unsync())
    }
}

/// A client that is still sending would see a reset connection, and never the answer.
pub(super) async fn discard(body: hyper::body::Incoming) {
    let mut rest = Limited::new(body, 16 * MAX_BODY_BYTES);
    let _may_stall = tokio::time::timeout(BODY_TIMEOUT, async { while let Some(Ok(_)) = rest.frame().await {} }).await;
}

fn take(room: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit, Status> {
    let taken = u32::try_from(bytes).ok().and_then(|bytes| Arc::clone(room).try_acquire_many_owned(bytes).ok());
    taken.ok_or_else(|| Status::new(429, "TooManyRequests", "too many large bodies are in flight; try again"))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_large_answer_holds_its_room_until_it_is_sent() {
        let bodies = Bodies { answers: Arc::new(Semaphore::new(3 * SMALL_BYTES)), ..Bodies::new() };
        let send = |length| bodies.send(Full::from(vec![0; length]).boxed_unsync()).now_or_never().unwrap();
        let unsent = send(2 * SMALL_BYTES).unwrap().frame().now_or_never();
        assert_eq!(send(2 * SMALL_BYTES).unwrap_err().code, 429);
        assert!(send(SMALL_BYTES).is_ok());
        drop(unsent);
        assert!(send(2 * SMALL_BYTES).is_ok());
    }
}
