//! An operator that is a task in this process, and needs no socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};

use reconcile_sim_serve::Api;
use tokio::task::JoinHandle;

use crate::{Error, Operator, State};

/// One start's way to the server. It closes when that start is stopped, since tasks that it has spawned may live on.
#[derive(Clone)]
pub struct Connection {
    api: Arc<Api>,
    is_closed: Arc<AtomicBool>,
}

impl Connection {
    /// One that stays open.
    pub fn new(api: Arc<Api>) -> Self {
        Self { api, is_closed: Arc::default() }
    }

    /// The server, unless the connection has closed.
    pub fn api(&self) -> Option<&Arc<Api>> {
        (!self.is_closed.load(Ordering::Relaxed)).then_some(&self.api)
    }
}

/// A function that is spawned for each start.
pub struct Task<F> {
    make: F,
    api: Option<Arc<Api>>,
    running: Option<Running>,
}

struct Running {
    handle: JoinHandle<()>,
    connection: Connection,
    /// A handle gives its result only once.
    state: State,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.connection.is_closed.store(true, Ordering::Relaxed);
        self.handle.abort();
    }
}

impl<F> Task<F> {
    /// `make` gives the operator's future.
    pub fn new(make: F) -> Self {
        Self { make, api: None, running: None }
    }
}

impl<F, Run> Operator for Task<F>
where
    F: FnMut(Connection) -> Run + Send,
    Run: Future<Output = ()> + Send + 'static,
{
    fn connect(&mut self, api: &Arc<Api>) -> Result<(), Error> {
        self.stop();
        self.api = Some(Arc::clone(api));
        Ok(())
    }

    fn start(&mut self) -> Result<(), Error> {
        let api = self.api.clone().ok_or_else(|| Error::Operator("there is no server for the operator".into()))?;
        let connection = Connection::new(api);
        let handle = tokio::spawn((self.make)(connection.clone()));
        self.running = Some(Running { handle, connection, state: State::Running });
        Ok(())
    }

    fn stop(&mut self) {
        self.running = None;
    }

    fn state(&mut self) -> State {
        let Some(running) = &mut self.running else { return State::Stopped };
        if running.state == State::Running
            && let Poll::Ready(result) =
                std::pin::pin!(&mut running.handle).poll(&mut Context::from_waker(Waker::noop()))
        {
            running.state = result.map_or_else(|error| State::Failed(format!("failed ({error})")), |()| State::Exited);
        }
        running.state.clone()
    }
}
