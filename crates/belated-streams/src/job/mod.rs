//! One run from files to files.

mod choices;
mod output;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{channel, sync_channel};

use belated::linear::Encoder;
use belated_tables::format::is_standard_stream;
use belated_tables::write::Staged;
use belated_tables::{Error, Place, Result, Workers};

pub use choices::Choices;

use crate::join::{Matcher, Opening};
use crate::read::{Columns, Format, LateLabels, Origin, Reader, Spelling};
use crate::summary::Notes;
use crate::{Batch, Stream, Summary};
use output::Output;

/// How many batches the reader may be ahead.
const LEAD: usize = 4;

/// A run over a file of examples. Any path may be `-`, but for the state.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The examples.
    pub examples: PathBuf,
    /// Their format; detected unless given.
    pub format: Option<Format>,
    /// A table of their times, row for row.
    pub times: Option<PathBuf>,
    /// A table of labels by id, in place of the examples' own.
    pub labels: Option<PathBuf>,
    /// Where the predictions go.
    pub output: Option<PathBuf>,
    /// The state to resume from if it exists, and to save to.
    pub state: Option<PathBuf>,
    /// Whether to take examples that an earlier run has given to the state.
    pub again: bool,
    /// The model, and the rules of time.
    pub choices: Choices,
    /// The roles of a table's columns.
    pub columns: Columns,
    /// How text tables are written.
    pub spelling: Spelling,
}

/// The learning side of a run.
struct Run<'a> {
    job: &'a Job,
    name: String,
    format: Format,
    stream: Stream,
    matcher: Option<Matcher>,
    output: Option<Output>,
    /// `None` without a state.
    opening: Option<Opening>,
    notes: Notes,
}

impl Job {
    /// Runs the job, reporting progress to `workers`. If it fails, the state is as it was.
    pub fn run(&self, workers: &Arc<Workers>) -> Result<Summary> {
        self.check_paths()?;
        let saved = self.state.as_deref().map(Stream::load).transpose()?.flatten();
        let (mut stream, _lock) = match saved.zip(self.state.as_ref()) {
            Some(((stream, lock), path)) => {
                self.choices.check(&stream, &path.display().to_string())?;
                (stream, Some(lock))
            }
            None => (self.choices.start()?, None),
        };
        let needs = self.new_names(&stream.columns);
        stream.columns = self.columns.clone().or(std::mem::take(&mut stream.columns));
        let state = self.state.as_deref().map(Staged::create).transpose()?;
        let output = self.output.as_deref().map(Output::create).transpose()?;
        let mut reader = self.reader(&stream, workers)?;
        reader.needs = needs;

        let (name, format) = (reader.name.clone(), reader.format);
        let notes = Notes { resumed: stream.counts(), ..Notes::default() };
        let watch = |_| if self.again { Opening::default() } else { stream.runs.watch() };
        let opening = self.state.as_ref().map(watch);
        let mut run =
            Run { job: self, name, format, stream, matcher: None, output, opening, notes };
        let reader =
            read_ahead(reader, |batch| workers.advance(0).and_then(|()| run.learn(batch)))?;
        run.finish(reader, state)
    }

    fn reader(&self, stream: &Stream, workers: &Arc<Workers>) -> Result<Reader> {
        let origin = Origin {
            path: &self.examples,
            format: self.format,
            times: self.times.as_deref(),
            window: stream.timing().window.as_ref().map(|window| window.length.clone()),
            spelling: &self.spelling,
        };
        let encoder = Encoder::new(&stream.model().settings().interactions)?;
        let mut reader = Reader::open(origin, encoder, stream.columns.clone(), workers)?;
        reader.counts_examples = stream.timing().delay.is_some();
        reader.needs_target = self.labels.is_none() && self.state.is_none();
        Ok(reader)
    }

    /// The columns of the examples that this run is the first to name. A misspelt one would leave a
    /// label among the features, or without its time. Later files may well lack them.
    fn new_names(&self, earlier: &Columns) -> Vec<(&'static str, String)> {
        let is_elsewhere = |option| match option {
            "--target-col" => self.labels.is_some(),
            "--cutoff-col" => self.times.is_some(),
            "--time-col" => self.labels.is_some() || self.times.is_some(),
            _ => false,
        };
        let is_new =
            |named: &_| earlier.kinds.is_empty() || !earlier.named().any(|old| old == *named);
        let new = self.columns.named().filter(|named| is_new(named) && !is_elsewhere(named.0));
        new.map(|(option, name)| (option, name.clone())).collect()
    }

    fn check_paths(&self) -> Result<()> {
        if self.state.as_deref().is_some_and(is_standard_stream) {
            return Err(Error::Usage("the state must be a file".to_owned()));
        }
        let inputs = [Some(&*self.examples), self.times.as_deref(), self.labels.as_deref()];
        let outputs = self.state.as_deref().into_iter().chain(self.output.as_deref());
        belated_tables::paths::refuse_overlap(inputs.into_iter().flatten(), outputs)
    }
}

/// Reads on a thread of its own, and gives each batch to `learn` on this one.
fn read_ahead(mut reader: Reader, mut learn: impl FnMut(&Batch) -> Result<()>) -> Result<Reader> {
    let ((filled, full), (emptied, empty)) = (sync_channel(LEAD), channel());
    // Not scoped: after an error, nobody should wait for a pipe that has gone quiet.
    let thread = std::thread::Builder::new().spawn(move || {
        let send = |batch: &mut Batch| {
            let full = std::mem::replace(batch, empty.try_recv().unwrap_or_default());
            filled.send(full).map_err(|_| Error::Interrupted)
        };
        reader.read(send).map(|()| reader)
    });
    let thread = thread.map_err(Error::io("the reader's thread"))?;
    for mut batch in full {
        learn(&batch)?;
        batch.clear();
        // The reader may have finished.
        let _ = emptied.send(batch);
    }
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Run<'_> {
    fn open_labels(&mut self) -> Result<()> {
        if let (Some(path), None) = (&self.job.labels, &self.matcher) {
            let (stream, spelling) = (&self.stream, &self.job.spelling);
            let (settings, clock) = (stream.model().settings(), stream.clock());
            let labels = LateLabels::open(path, (&stream.columns, spelling), settings, clock)?;
            self.matcher = Some(Matcher::new(labels));
        }
        Ok(())
    }

    fn retry(&self) -> Error {
        Place::file(&self.name).error(
            "starts with the same examples as an earlier run with this state, so nothing was \
             changed; give only the new examples, or add --again to take these once more",
        )
    }

    fn learn(&mut self, batch: &Batch) -> Result<()> {
        if self.opening.as_mut().is_some_and(|opening| opening.repeats_with(batch)) {
            return Err(self.retry());
        }
        self.stream.set_clock(batch.clock).map_err(|it| Place::file(&self.name).error(it))?;
        self.open_labels()?;
        for (at, example) in batch.examples.iter().enumerate() {
            batch.expect_after(at, self.stream.model());
            let prediction = self.predict(batch, at).map_err(|error| match error {
                Error::Usage(problem) => self.format.error(&self.name, example.line, problem),
                other => other,
            })?;
            if let Some(output) = &mut self.output {
                output.push(prediction);
            }
        }
        self.output.as_mut().map_or(Ok(()), Output::flush)
    }

    #[inline]
    fn predict(&mut self, batch: &Batch, at: usize) -> Result<f64> {
        let Self { job, stream, notes, .. } = self;
        let (features, mut example, mut id) =
            (batch.features(at), batch.examples[at], batch.id(at));
        let mut moments =
            batch.moments.get(at).copied().map_or_else(|| stream.next_moments(), Ok)?;
        let number;
        if self.format == Format::Libsvm && (job.labels.is_some() || example.label.is_none()) {
            number = (stream.counts().examples + 1).to_string();
            id = number.as_bytes();
        }
        if let Some(matcher) = &mut self.matcher {
            if id.is_empty() {
                let problem = "has no id to join its label by; give it a tag, or see --id-col";
                return Err(Error::Usage(problem.to_owned()));
            }
            matcher.before(stream, moments.asked)?;
            notes.set_aside += u64::from(example.label.take().is_some());
            if moments.known.is_none() && !matcher.labels.are_timed() && job.state.is_none() {
                return Err(Error::Usage(
                    "nothing says when its label is known; give --delay, or a cutoff for each \
                     example and a time for each label"
                        .to_owned(),
                ));
            }
        } else if example.label.is_some() {
            // Tags need not be unique where nothing is joined by them.
            id = &[];
            match (batch.clock, moments.known) {
                (None, None) => moments.known = Some(moments.asked + 1),
                (_, None) => notes.timeless += 1,
                (_, known) => {
                    notes.too_late +=
                        u64::from(moments.deadline.is_some_and(|end| known > Some(end)))
                }
            }
        } else if job.state.is_none() {
            id = &[];
        }
        notes.read += 1;
        let Some(prediction) = stream.predict(features, &example, id, moments)? else {
            notes.repeated_examples.add(example.line, id);
            return stream.peek(features, example.offset);
        };
        if let Some(matcher) = &mut self.matcher {
            matcher.after(stream, id, moments);
        }
        Ok(prediction)
    }

    fn finish(mut self, reader: Reader, mut state: Option<Staged>) -> Result<Summary> {
        let place = Place::file(&self.name);
        if self.notes.read == 0 && state.is_none() {
            return Err(place.error("has no examples"));
        }
        if self.notes.timeless == self.notes.read && self.notes.read > 0 {
            return Err(place.error(
                "has cutoffs, but no time at which a label is known; name that column with \
                 --time-col, or give --delay",
            ));
        }
        if let Some(opening) = &self.opening {
            if opening.repeats() {
                return Err(self.retry());
            }
            // Examples that were only predicted may be asked any number of times.
            if self.stream.counts().unlabelled - self.notes.resumed.unlabelled < self.notes.read {
                self.stream.runs.remember(opening);
            }
        }
        self.open_labels()?;
        let Self { mut stream, mut notes, .. } = self;
        if let Some(mut matcher) = self.matcher {
            matcher.finish(&mut stream)?;
            notes.timeless += matcher.labels.timeless();
            notes.untimed_labels = matcher.has_untimed;
            (notes.labels_name, notes.refused) = (matcher.labels.name, matcher.refused);
        }
        if notes.read > 0 {
            notes.unmatched = reader.encoder.unmatched().map(ToString::to_string).collect();
        }
        (notes.name, notes.short_rows) = (self.name, reader.short_rows);
        stream.columns = reader.columns;
        if let Some(file) = &mut state {
            stream.stage(file)?;
            notes.saved = Some(stream.pending());
        }
        // Only the report sees this: the saved model learns these labels when they are due.
        stream.drain()?;
        // In this order, a failure between the two leaves a run that can be repeated.
        self.output.map(Output::commit).transpose()?;
        state.map(Staged::commit).transpose()?;
        Ok(Summary::new(&stream, notes))
    }
}
