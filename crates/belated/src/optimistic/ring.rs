//! A queue of numbered rows in one allocation.

use serde::{Deserialize, Serialize};

/// Rows that each hold a `T` and a vector of one length. They enter at the back and leave at the
/// front. Callers give that length again as `dim`, because the compiler may know it there.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Rows<T>", from = "Rows<T>")]
pub(super) struct Ring<T: Copy + Default> {
    /// The first row's number and place.
    first: u64,
    start: usize,
    len: usize,
    dim: usize,
    /// One for each place.
    heads: Vec<T>,
    vectors: Vec<f64>,
}

/// A ring without its empty places.
#[derive(Serialize, Deserialize)]
struct Rows<T> {
    first: u64,
    dim: usize,
    rows: Vec<(T, Vec<f64>)>,
}

impl<T: Copy + Default> Ring<T> {
    /// An empty ring whose first row will have this number.
    pub fn new(first: u64, dim: usize) -> Self {
        Self { first, start: 0, len: 0, dim, heads: Vec::new(), vectors: Vec::new() }
    }

    #[inline(always)]
    pub fn numbers(&self) -> std::ops::Range<u64> {
        self.first..self.first + self.len as u64
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn place(&self, index: usize) -> usize {
        let place = self.start + index;
        place.checked_sub(self.heads.len()).unwrap_or(place)
    }

    #[inline(always)]
    fn row(&mut self, place: usize, dim: usize) -> (&mut T, &mut [f64]) {
        (&mut self.heads[place], &mut self.vectors[place * dim..place * dim + dim])
    }

    /// The row of this number, which must exist.
    #[inline(always)]
    pub fn get(&mut self, number: u64, dim: usize) -> (&mut T, &mut [f64]) {
        self.row(self.place((number - self.first) as usize), dim)
    }

    pub fn iter(&self) -> impl Iterator<Item = (T, &[f64])> {
        let places = (0..self.len).map(|index| self.place(index));
        places.map(|place| (self.heads[place], &self.vectors[place * self.dim..][..self.dim]))
    }

    /// The first row, which must exist.
    #[inline(always)]
    pub fn front(&mut self, dim: usize) -> (&mut T, &mut [f64]) {
        self.row(self.start, dim)
    }

    /// Adds a row that holds leftovers.
    #[inline(always)]
    pub fn push(&mut self, dim: usize) -> (&mut T, &mut [f64]) {
        if self.len == self.heads.len() {
            self.extend();
        }
        self.len += 1;
        self.row(self.place(self.len - 1), dim)
    }

    /// Removes the first row, and returns the head of the next, which must exist.
    #[inline(always)]
    pub fn pop(&mut self) -> T {
        (self.start, self.first, self.len) = (self.place(1), self.first + 1, self.len - 1);
        self.heads[self.start]
    }

    /// Adds places, but few: a new row should take one that is still in the cache.
    #[cold]
    fn extend(&mut self) {
        let start = std::mem::take(&mut self.start);
        self.heads.rotate_left(start);
        self.vectors.rotate_left(start * self.dim);
        let places = self.len + (128 / self.dim.max(8)).max(self.len / 16).max(1);
        self.heads.resize(places, T::default());
        self.vectors.resize(places * self.dim, 0.0);
    }

    /// Lengthens every vector with zeros.
    pub fn widen(&mut self, dim: usize) {
        let old = std::mem::replace(self, Self::new(self.first, dim));
        old.iter().for_each(|(head, vector)| self.push_copy(head, vector));
    }

    fn push_copy(&mut self, head: T, vector: &[f64]) {
        let (own_head, own_vector) = self.push(self.dim);
        *own_head = head;
        own_vector.iter_mut().zip(vector).for_each(|(to, from)| *to = *from);
    }
}

impl<T: Copy + Default> From<Ring<T>> for Rows<T> {
    fn from(ring: Ring<T>) -> Self {
        let rows = ring.iter().map(|(head, vector)| (head, vector.to_vec())).collect();
        Self { first: ring.first, dim: ring.dim, rows }
    }
}

impl<T: Copy + Default> From<Rows<T>> for Ring<T> {
    fn from(Rows { first, dim, rows }: Rows<T>) -> Self {
        let mut ring = Self::new(first, dim);
        rows.iter().for_each(|(head, vector)| ring.push_copy(*head, vector));
        ring
    }
}
