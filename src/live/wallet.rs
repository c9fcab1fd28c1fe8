//! The spending cap. A turn starts only once the most that it could cost is set aside.

use tokio::sync::watch;

use crate::error::{Error, Result};
use crate::report::dollars;

pub struct Wallet {
    cap: f64,
    books: watch::Sender<Books>,
}

#[derive(Default)]
struct Books {
    spent: f64,
    reserved: f64,
    open: usize,
    /// The largest that a real request has been against its local estimate; `None` until one has ended.
    overrun: Option<f64>,
}

/// Money set aside for one turn. All of it counts as spent unless the true cost is settled.
pub struct Reservation<'a> {
    wallet: &'a Wallet,
    reserved: f64,
    pub cost: f64,
}

/// Until the API has shown its counts, they may be this much above the local ones.
const MARGIN: f64 = 1.25;

impl Wallet {
    pub fn new(cap: f64) -> Self {
        Self { cap, books: watch::Sender::default() }
    }

    pub fn spent(&self) -> f64 {
        self.books.borrow().spent
    }

    pub fn left(&self) -> f64 {
        self.cap - self.spent()
    }

    pub fn exhausted(&self, needed: f64) -> Error {
        let [cap, spent, needed] = [self.cap, self.spent(), needed].map(dollars);
        Error::Inconclusive(format!(
            "stopped at the cap: {spent} of {cap} is spent, and what comes next could cost {needed}. \
             Finished trials are saved; run the command again to continue"
        ))
    }

    /// Waits until `worst`, given a factor for the input's size, fits beside the turns under way.
    pub async fn reserve(&self, worst: impl Fn(f64) -> f64) -> Result<Reservation<'_>> {
        let mut changes = self.books.subscribe();
        loop {
            let mut decision = None;
            self.books.send_if_modified(|books| {
                let amount = worst(books.overrun.unwrap_or(1.0).max(1.0) * MARGIN);
                // The first turn goes alone: it shows whether the key works and how the API counts.
                let may_start = books.open == 0 || books.overrun.is_some();
                if may_start && books.spent + books.reserved + amount <= self.cap {
                    books.reserved += amount;
                    books.open += 1;
                    decision = Some(Ok(amount));
                } else if books.open == 0 {
                    decision = Some(Err(amount));
                }
                false
            });
            match decision {
                Some(Ok(reserved)) => return Ok(Reservation { wallet: self, reserved, cost: reserved }),
                Some(Err(needed)) => return Err(self.exhausted(needed)),
                None => changes.changed().await.expect("the wallet holds the sender"),
            }
        }
    }

    pub fn learn(&self, overrun: f64) {
        self.books.send_modify(|books| books.overrun = Some(books.overrun.map_or(overrun, |known| known.max(overrun))));
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.wallet.books.send_modify(|books| {
            books.spent += self.cost;
            books.reserved -= self.reserved;
            books.open -= 1;
        });
    }
}
