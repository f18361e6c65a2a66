//! How many cases to offer a subject at once.
//!
//! A crash wastes the work on its batch, and each batch costs a process. The two balance about where
//! every second batch gets through, so the size doubles after one that does, and halves otherwise.

pub(crate) struct Stride(usize);

impl Stride {
    const LEAST: usize = 16;

    pub fn new(first: usize) -> Self {
        Self(first)
    }

    /// Offers `work` some of `items` from the front. It gives a result for each that it got through.
    pub fn offer<T, R, E>(
        &mut self,
        items: &[T],
        work: impl FnOnce(&[T]) -> Result<Vec<R>, E>,
    ) -> Result<Vec<R>, E> {
        let offered = items.len().min(self.0);
        let done = work(&items[..offered])?;
        self.0 = if done.len() == offered {
            self.0.max(2 * offered)
        } else {
            (offered / 2).min(4 * done.len()).max(Self::LEAST)
        };
        Ok(done)
    }

    /// As [`Self::offer`], until `work` has got through all the items.
    pub fn offer_all<T, R, E>(
        items: &[T],
        mut work: impl FnMut(&[T]) -> Result<Vec<R>, E>,
    ) -> Result<Vec<R>, E> {
        let (mut stride, mut done) = (Self::new(usize::MAX), Vec::with_capacity(items.len()));
        while done.len() < items.len() {
            done.extend(stride.offer(&items[done.len()..], &mut work)?);
        }
        Ok(done)
    }
}
