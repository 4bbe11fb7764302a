//! A learner's memory follows its open rounds, and a steady stream allocates nothing.
#![allow(unsafe_code, reason = "counting allocations takes an allocator")]

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::VecDeque;

use belated::optimistic::Optimistic;
use belated::{Context, Learner, Ticket};
use common::{build, recipes, uniform};
use fastrand::Rng;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const DIM: usize = 5;

/// Plays rounds under a constant delay. With `extras`, experts sleep and every answer is revised.
fn stream(
    learner: &mut Learner,
    open: &mut VecDeque<Ticket>,
    gradients: &[f64],
    delay: usize,
    extras: bool,
) {
    for gradient in gradients.chunks(DIM) {
        let confidence = (extras && learner.inner().plays_weights()).then_some(&[0.5; DIM][..]);
        open.push_back(learner.play_with(Context { hint: None, confidence }).unwrap().0);
        if open.len() <= delay {
            continue;
        }
        let ticket = open.pop_front().unwrap();
        if extras {
            learner.provisional_feedback(ticket, &[1.0; DIM]).unwrap();
            learner.revise(ticket, gradient).unwrap();
            learner.close(ticket).unwrap();
        } else {
            learner.feedback(ticket, gradient).unwrap();
        }
    }
}

#[test]
fn a_steady_stream_allocates_nothing() {
    let gradients = uniform(&mut Rng::with_seed(1), DIM * 500);
    for (name, recipe) in recipes(DIM) {
        for (delay, extras) in [(0, false), (6, false), (6, true)] {
            let (mut learner, mut open) = (recipe.build().unwrap(), VecDeque::new());
            let at_start = ALLOCATIONS.get();
            stream(&mut learner, &mut open, &gradients, delay, extras);
            let warm = ALLOCATIONS.get();
            stream(&mut learner, &mut open, &gradients, delay, extras);
            assert!(warm > at_start, "the counter counts");
            assert_eq!(ALLOCATIONS.get(), warm, "{name} at delay {delay}");
        }
    }
}

#[test]
fn a_round_that_never_arrives_does_not_make_memory_grow() {
    let gradients = uniform(&mut Rng::with_seed(2), DIM * 2000);
    for name in common::catalogue() {
        let (mut learner, mut open) = (build(&name, DIM), VecDeque::new());
        learner.play();
        let sizes = [(); 4].map(|()| {
            stream(&mut learner, &mut open, &gradients, 6, false);
            postcard::to_stdvec(&learner).unwrap().len()
        });
        // Counters take a byte more now and then.
        assert!(sizes[3] <= sizes[0] + 100, "{name}: {sizes:?}");
    }
}
