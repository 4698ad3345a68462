//! A parallel map that keeps the input order, with a bounded reorder buffer.

use std::collections::VecDeque;
use std::sync::{Mutex, mpsc};
use std::thread;

/// Limits the items that are submitted but not yet consumed, and so the memory that buffered
/// outputs use behind a slow item or a slow consumer. Workers idle once the limit is reached.
const MAX_PENDING_PER_THREAD: usize = 32;

/// Runs `process` on up to `thread_count` threads, and passes each output to `consume` on the
/// calling thread, in input order, as soon as it is ready. Returns `consume`'s first error.
pub fn for_each<Item: Send, Output: Send, Error>(
    items: impl ExactSizeIterator<Item = Item>,
    thread_count: usize,
    process: impl Fn(Item) -> Output + Sync,
    mut consume: impl FnMut(Output) -> Result<(), Error>,
) -> Result<(), Error> {
    let thread_count = thread_count.min(items.len());
    if thread_count <= 1 {
        return items.map(process).try_for_each(consume);
    }
    let (job_sender, job_receiver) = mpsc::channel::<(Item, mpsc::SyncSender<Output>)>();
    let job_receiver = Mutex::new(job_receiver);
    let receive_job = || job_receiver.lock().ok()?.recv().ok();
    thread::scope(|scope| {
        for _ in 0..thread_count {
            scope.spawn(|| {
                std::iter::from_fn(&receive_job)
                    .try_for_each(|(item, output_sender)| output_sender.send(process(item)))
            });
        }
        // Each `next` submits one job. Dropping this closes the job queue, which stops the workers.
        let mut submissions = items.map(move |item| {
            let (output_sender, output_receiver) = mpsc::sync_channel(1);
            job_sender.send((item, output_sender)).expect("`job_receiver` outlives the scope");
            output_receiver
        });
        let mut pending: VecDeque<_> =
            submissions.by_ref().take(thread_count * MAX_PENDING_PER_THREAD).collect();
        // `recv` fails only if `process` panicked, in which case the scope panics on exit.
        while let Some(output) = pending.pop_front().and_then(|receiver| receiver.recv().ok()) {
            consume(output)?;
            pending.extend(submissions.next());
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    const THREAD_COUNT: usize = 2;
    const MAX_PENDING: usize = THREAD_COUNT * MAX_PENDING_PER_THREAD;
    const ITEM_COUNT: usize = 10 * MAX_PENDING;

    #[test]
    fn pending_items_are_bounded_behind_a_slow_item() {
        let submitted_count = Cell::new(0);
        let items = (0..ITEM_COUNT).inspect(|_| submitted_count.update(|count| count + 1));
        // Item 0 blocks until the other worker reaches the last item that the limit admits.
        let barrier = Barrier::new(2);
        let process = |index| {
            if index == 0 || index == MAX_PENDING - 1 {
                barrier.wait();
            }
            index
        };
        let (mut outputs, mut peak_pending_count) = (Vec::new(), 0);
        let result = for_each(items, THREAD_COUNT, process, |index| {
            peak_pending_count = peak_pending_count.max(submitted_count.get() - outputs.len());
            outputs.push(index);
            Ok::<(), ()>(())
        });
        assert_eq!(result, Ok(()));
        assert_eq!(peak_pending_count, MAX_PENDING);
        assert_eq!(outputs, Vec::from_iter(0..ITEM_COUNT));
    }

    #[test]
    fn consumer_error_stops_the_workers() {
        let processed_count = AtomicUsize::new(0);
        let process = |index| {
            processed_count.fetch_add(1, Ordering::Relaxed);
            index
        };
        assert_eq!(for_each(0..ITEM_COUNT, THREAD_COUNT, process, Err), Err(0));
        assert!(processed_count.into_inner() <= MAX_PENDING);
    }

    #[test]
    #[should_panic(expected = "a scoped thread panicked")]
    fn worker_panic_propagates_without_a_deadlock() {
        let process = |index| assert_ne!(index, 3);
        let _ = for_each(0..ITEM_COUNT, THREAD_COUNT, process, Ok::<(), ()>);
    }
}
