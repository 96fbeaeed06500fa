//! A layer over the real driver that counts references and injects faults.
//!
//! The loader opens this crate's `cdylib`, which hands the dispatch table back to the test
//! program. So hooks are ordinary closures. Start a [`Session`] before any OpenCL call.

mod call;
mod ledger;
mod plug;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use call::Call;
use ledger::Ledger;

/// Answers a call with a result word, or leaves it to the driver with `None`.
type Hook = Arc<dyn Fn(&Call<'_>) -> Option<u64> + Send + Sync>;

#[derive(Default)]
struct State {
    hook: Option<Hook>,
    calls: Vec<&'static str>,
    ledger: Ledger,
}

fn state() -> MutexGuard<'static, Option<State>> {
    static STATE: Mutex<Option<State>> = Mutex::new(None);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No lock is held while a hook or the driver runs, since both can call back in.
fn intercept(call: &Call<'_>) -> u64 {
    let hook = state().as_mut().and_then(|state| {
        state.calls.push(call.name);
        state.ledger.before(call);
        state.hook.clone()
    });
    let result = hook
        .and_then(|hook| hook(call))
        .unwrap_or_else(|| call.forward());
    state()
        .iter_mut()
        .for_each(|state| state.ledger.after(call, result));
    result
}

/// Sole use of the layer. Tests that hold one run one at a time.
pub struct Session(
    #[expect(dead_code, reason = "it is held for its lock")] MutexGuard<'static, ()>,
);

impl Session {
    /// Installs the layer if need be, and starts with no hook, no calls and no references.
    pub fn start() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        plug::install();
        *state() = Some(State::default());
        Self(turn)
    }

    fn with<T>(&self, then: impl FnOnce(&mut State) -> T) -> T {
        then(state().as_mut().expect("a session has a state"))
    }

    /// Replaces the hook. It answers a call with a result word, or passes it on with `None`.
    pub fn hook(&self, hook: impl Fn(&Call<'_>) -> Option<u64> + Send + Sync + 'static) {
        drop(self.with(|state| state.hook.replace(Arc::new(hook))));
    }

    /// Passes every call on again.
    pub fn unhook(&self) {
        drop(self.with(|state| state.hook.take()));
    }

    /// Makes the call with this number, counted from now, fail with `code` and never reach the
    /// driver. Calls that give something back are not counted, since nothing can be done about
    /// their failure. The returned function names the call that was hit, if one was.
    pub fn fail_call(&self, number: usize, code: i32) -> impl Fn() -> Option<&'static str> + use<> {
        let progress = Arc::new(Mutex::new((0, None)));
        let shared = progress.clone();
        self.hook(move |call| {
            if call.name.starts_with("clRelease") || call.name == "clSVMFree" {
                return None;
            }
            let (seen, hit) = &mut *shared.lock().unwrap();
            *seen += 1;
            (*seen == number + 1).then(|| {
                *hit = Some(call.name);
                call.fail(code)
            })
        });
        move || progress.lock().unwrap().1
    }

    /// The names of the calls since this was last asked.
    pub fn take_calls(&self) -> Vec<&'static str> {
        self.with(|state| std::mem::take(&mut state.calls))
    }

    /// Each object that was released too often, or is still held, with the call that made it.
    pub fn imbalances(&self) -> Vec<String> {
        self.with(|state| state.ledger.imbalances())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let ended = state().take();
        drop(ended);
    }
}
