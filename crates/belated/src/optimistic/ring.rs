//! A queue of numbered rows in one allocation.

use serde::{Deserialize, Serialize};

/// Rows that each hold a `T` and a vector of one length. They enter at the back and leave at the
/// front.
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
    fn place(&self, number: u64) -> usize {
        let place = self.start + (number - self.first) as usize;
        place.checked_sub(self.heads.len()).unwrap_or(place)
    }

    #[inline(always)]
    pub fn head(&mut self, number: u64) -> &mut T {
        let place = self.place(number);
        &mut self.heads[place]
    }

    /// A row's vector. The caller gives its length, which the compiler may know.
    #[inline(always)]
    pub fn vector(&mut self, number: u64, dim: usize) -> &mut [f64] {
        let start = self.place(number) * dim;
        &mut self.vectors[start..start + dim]
    }

    pub fn iter(&self) -> impl Iterator<Item = (T, &[f64])> {
        let places = self.numbers().map(|number| self.place(number));
        places.map(|place| (self.heads[place], &self.vectors[place * self.dim..][..self.dim]))
    }

    /// Adds a row and returns its number. Its vector holds leftovers.
    #[inline(always)]
    pub fn push(&mut self, head: T) -> u64 {
        if self.len() == self.heads.len() {
            self.extend();
        }
        let number = self.numbers().end;
        self.len += 1;
        *self.head(number) = head;
        number
    }

    /// Removes the first row, which must exist.
    #[inline(always)]
    pub fn pop(&mut self) -> T {
        let head = *self.head(self.first);
        (self.start, self.first, self.len) =
            (self.place(self.first + 1), self.first + 1, self.len - 1);
        head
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
        let number = self.push(head);
        self.vector(number, self.dim).iter_mut().zip(vector).for_each(|(to, from)| *to = *from);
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
