//! Shares the process's one terminal between what draws on it, such as the explorer or a spinner, and the user's tool,
//! whose credential helper may ask for a code.

use std::sync::LazyLock;

use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, watch};

static TERMINAL: RwLock<()> = RwLock::const_new(());
/// How many commands have the terminal or wait for it.
static BORROWERS: LazyLock<watch::Sender<usize>> = LazyLock::new(|| watch::Sender::new(0));

/// The right to draw. Its owner must watch [`Hold::wanted`], and then clear what it drew and drop this.
pub struct Hold {
    _shared: RwLockReadGuard<'static, ()>,
}

impl Hold {
    /// Waits until no command has the terminal.
    pub async fn acquire() -> Self {
        let _ = BORROWERS.subscribe().wait_for(|count| *count == 0).await;
        Self { _shared: TERMINAL.read().await }
    }

    /// Resolves when a command waits for the terminal.
    pub async fn wanted(&self) {
        let _ = BORROWERS.subscribe().wait_for(|count| *count > 0).await;
    }
}

/// The terminal, lent to one command until this is dropped.
pub struct Loan {
    exclusive: Option<RwLockWriteGuard<'static, ()>>,
}

impl Loan {
    /// Waits until every [`Hold`] and every earlier loan has ended.
    pub async fn acquire() -> Self {
        // The loan exists before the wait, so that cancelling the wait takes the request back.
        let mut loan = Self { exclusive: None };
        BORROWERS.send_modify(|count| *count += 1);
        loan.exclusive = Some(TERMINAL.write().await);
        loan
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.exclusive.take();
        BORROWERS.send_modify(|count| *count -= 1);
    }
}
