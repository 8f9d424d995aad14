//! Threads and cancellation. All parallel work goes through here, in the caller's rayon pool.

use super::error::{Error, Result};
use super::memory;
use fearless_simd::Level;
use rayon::prelude::*;
use std::cell::RefCell;
use std::mem::DropGuard;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// What a call inherits from its caller and hands on to its tasks.
#[derive(Clone, Default)]
pub struct Context {
    pub cancel: Option<Cancel>,
    /// Stay on this thread and never touch a pool.
    pub serial: bool,
    /// Vector instructions to use in place of the best ones.
    pub level: Option<Level>,
    /// The fewest edges in a batch, in place of the best number.
    pub batch_len: Option<usize>,
    /// Is told when the call's tasks start, end and wait.
    pub observer: Option<fn(Event)>,
}

/// What happens on the thread that reports it. A fork is a group of tasks that one task hands out
/// and waits for. Its number tells it from the other forks that are under way.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// The running task hands out a fork, and starts to wait.
    Forked,
    /// A task of some fork starts.
    Started,
    /// The task that started last ends. It belongs to this fork.
    Ended(usize),
    /// All tasks of this fork have ended, and the task that handed them out goes on.
    Joined(usize),
}

thread_local! {
    static CONTEXT: RefCell<Context> = RefCell::default();
}

impl Context {
    pub fn read<R>(read: impl FnOnce(&Context) -> R) -> R {
        CONTEXT.with_borrow(read)
    }

    pub fn current() -> Self {
        Self::read(Self::clone)
    }

    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        let _restore = DropGuard::new(CONTEXT.replace(self), |outer| CONTEXT.set(outer));
        work()
    }
}

/// Stops calls early, from any thread.
///
/// ```
/// use fhseg::{Cancel, Error, Image, Options};
///
/// let image = Image::new(&[0u8; 16], [4, 4], 1)?;
/// let token = Cancel::default();
/// token.cancel(); // usually through a clone, on another thread
/// assert_eq!(token.run(|| fhseg::segment(&image, &Options::default())), Err(Error::Cancelled));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes the calls under [`Cancel::run`] return [`Error::Cancelled`] soon.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `work` on this thread. The calls into this crate that it makes on this thread watch the
    /// token, on all the threads that they use, and no other call does.
    ///
    /// rayon carries nothing along when a closure moves to another thread. So use
    /// [`Cancel::install`] in place of `ThreadPool::install`, and put `run` inside the closure of
    /// a parallel iterator.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        Context { cancel: Some(self.clone()), ..Context::current() }.run(work)
    }

    /// As [`Cancel::run`], on the threads of `pool`.
    pub fn install<R: Send>(&self, pool: &rayon::ThreadPool, work: impl FnOnce() -> R + Send) -> R {
        pool.install(|| self.run(work))
    }
}

/// Tasks that run with the context of the call that hands them out.
struct Fork(Context);

impl Fork {
    /// Runs `hand_out`, which gives tasks to rayon and waits for them. Meanwhile this thread may
    /// take up any other job of the pool, which must not inherit this call's context.
    fn wait_for<R>(hand_out: impl FnOnce(&Self) -> R) -> R {
        let fork = Self(Context::current());
        fork.report(Event::Forked);
        let result = Context::default().run(|| hand_out(&fork));
        fork.report(Event::Joined(fork.number()));
        result
    }

    fn run<R>(&self, task: impl FnOnce() -> R) -> R {
        self.report(Event::Started);
        let result = self.0.clone().run(task);
        self.report(Event::Ended(self.number()));
        result
    }

    fn number(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn report(&self, event: Event) {
        if let Some(observer) = self.0.observer {
            observer(event);
        }
    }
}

/// Runs `work` on this thread alone.
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    Context { serial: true, ..Context::current() }.run(work)
}

/// Items that a loop may handle between two looks at the cancel token.
pub const STRIDE: usize = 1 << 16;

/// Fails once the call is cancelled.
pub fn check() -> Result<()> {
    let cancelled = Context::read(|c| c.cancel.as_ref().is_some_and(|token| token.0.load(Relaxed)));
    if cancelled { Err(Error::Cancelled) } else { Ok(()) }
}

pub fn threads() -> usize {
    if Context::read(|context| context.serial) { 1 } else { rayon::current_num_threads() }
}

/// Does `work` for each item in parallel. The results, and the first error, keep the items' order.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if threads() == 1 {
        return memory::try_collect(
            items.into_iter().map(|item| check().and_then(|()| work(item))),
        );
    }
    let slots =
        memory::try_collect(items.into_iter().map(|item| Ok(Mutex::new((Some(item), None)))))?;
    run_tasks(slots.len(), &|index| {
        let mut slot = slots[index].lock().expect("each task runs once");
        slot.1 = slot.0.take().map(|item| check().and_then(|()| work(item)));
    });
    memory::try_collect(slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1))
}

/// Not generic, so that rayon's machinery is compiled once.
fn run_tasks(count: usize, task: &(dyn Fn(usize) + Sync)) {
    if count < 2 {
        return (0..count).for_each(task);
    }
    Fork::wait_for(|fork| {
        (0..count).into_par_iter().with_max_len(1).for_each(|i| fork.run(|| task(i)));
    });
}

/// Does `work` for each item in parallel.
pub fn for_each<T: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    map(items, work).map(drop)
}

/// Does two pieces of work, in parallel if a thread is free.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    if threads() == 1 {
        return Ok((first()?, second()?));
    }
    let (first, second) =
        Fork::wait_for(|fork| rayon::join(|| fork.run(first), || fork.run(second)));
    Ok((first?, second?))
}

/// Runs `work` while scratch buffers of any size are [recycled](memory::keeping_all), and then gives
/// back those beyond the usual limit.
pub fn recycling<R>(work: impl FnOnce() -> R) -> R {
    let result = memory::keeping_all(work);
    in_the_background(memory::trim_spare);
    result
}

/// Leaves `work` to an idle thread, if there may be one. Unmapping memory takes milliseconds after
/// a large picture, and nobody needs to wait for it.
pub fn in_the_background(work: impl FnOnce() + Send + 'static) {
    if threads() > 1 { rayon::spawn(work) } else { work() }
}

/// Cuts `0..len` into ranges of `step`.
pub fn ranges(len: usize, step: usize) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
    let step = step.max(1);
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

/// Cuts a slice into consecutive parts of the given lengths, to hand one to each task.
pub fn split<T>(mut items: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let parts = lengths.into_iter().map(|length| items.split_off_mut(..length));
    parts.map(|part| part.expect("the lengths add up to at most the slice's")).collect()
}
