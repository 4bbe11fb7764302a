//! The files of `model-output`, sorted into submissions and strays.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::omission::{Omission, Reason};
use crate::error::quoted;
use crate::{Error, Result};

/// A file that is named as one model's submission to one round.
#[derive(Debug)]
pub(super) struct File {
    pub path: PathBuf,
    pub model: usize,
    pub round: usize,
}

#[derive(Debug, Default)]
pub(super) struct Folder {
    /// The models' ids, sorted.
    pub models: Vec<String>,
    /// By round and then by model.
    pub files: Vec<File>,
    /// The files that are not read.
    pub strays: Vec<Omission>,
}

/// The files at or below a path, in order, but for hidden ones and notes to readers.
pub(super) fn files_under(root: &Path) -> Result<Vec<PathBuf>> {
    let is_data = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        entry.depth() == 0 || !(name.starts_with(['.', '_']) || name.starts_with("readme"))
    };
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_data) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            // Such as a link to nothing, which is reported when it is read.
            Err(error) if error.depth() > 0 => files.extend(error.path().map(Path::to_owned)),
            Err(error) => return Err(Error::io(root.display())(error.into())),
        }
    }
    Ok(files)
}

impl Folder {
    pub fn list(config: &Config) -> Result<Self> {
        let (root, mut folder) = (&config.outputs_folder, Self::default());
        for path in files_under(root)? {
            let inside = path.strip_prefix(root).unwrap_or(&path);
            let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
            let (model, name) = match &parts[..] {
                [] => continue,
                [name] => ("", name),
                [model, .., name] => (&**model, name),
            };
            if !model.is_empty() && folder.models.last().is_none_or(|last| last != model) {
                folder.models.push(model.to_owned());
            }
            let named = config.rounds.iter().enumerate().filter(|(_, it)| name.starts_with(&it.id));
            let round = named.max_by_key(|(_, round)| round.id.len());
            let ending = round.and_then(|(_, round)| {
                name[round.id.len()..].strip_prefix('-')?.strip_prefix(model)?.strip_prefix('.')
            });
            // R's arrow names a compressed file like `.gz.parquet`.
            let format = ending.and_then(|ending| ending.rsplit('.').next());
            let (reason, problem) = match (round, format) {
                _ if parts.len() != 2 => {
                    (Reason::Misnamed, "is not directly in a model's folder; move it".to_owned())
                }
                (Some((round, _)), Some("csv" | "parquet")) => {
                    folder.files.push(File { model: folder.models.len() - 1, round, path });
                    continue;
                }
                (Some(_), Some(other)) => (
                    Reason::Broken,
                    format!("{} is not read; save it as csv or parquet", quoted(other)),
                ),
                (Some((_, round)), None) => (
                    Reason::Misnamed,
                    format!("should be named {}-{model}.csv or .parquet", round.id),
                ),
                (None, _) => (
                    Reason::Misnamed,
                    format!(
                        "starts with no round of tasks.json; name it ROUND-{model}.csv or .parquet"
                    ),
                ),
            };
            let (round, detail) = (round.map(|(_, it)| &*it.id), format!("{name}: {problem}"));
            folder.strays.push(Omission::new(reason, model, round, detail));
        }
        folder.files.sort_by_key(|file| (file.round, file.model));
        folder.drop_twins(config);
        Ok(folder)
    }

    /// Of two files for one round there is no telling which is meant.
    fn drop_twins(&mut self, config: &Config) {
        let key = |file: &File| (file.round, file.model);
        let pairs = self.files.windows(2).filter(|pair| key(&pair[0]) == key(&pair[1]));
        let twins: BTreeSet<_> = pairs.map(|pair| key(&pair[0])).collect();
        for file in self.files.extract_if(.., |file| twins.contains(&key(file))) {
            let name = file.path.file_name().unwrap_or_default().display();
            self.strays.push(Omission::new(
                Reason::Misnamed,
                &self.models[file.model],
                Some(&config.rounds[file.round].id),
                format!("{name}: the round has another file of this model; keep one"),
            ));
        }
    }

    /// Forgets the rounds after this one.
    pub fn stop_at(&mut self, config: &Config, round: usize) {
        self.files.retain(|file| file.round <= round);
        let later = &config.rounds[round + 1..];
        self.strays.retain(|stray| later.iter().all(|it| stray.round.as_ref() != Some(&it.id)));
    }

    /// The rounds that a model skipped after its first, among those that any model entered. A round
    /// with a stray file was not skipped.
    pub fn absences(&self, config: &Config, model: usize) -> Vec<Omission> {
        let name = &self.models[model];
        let rounds = self.files.chunk_by(|a, b| a.round == b.round);
        let entered = |files: &&[File]| files.iter().any(|file| file.model == model);
        let strays: Vec<_> = self.strays.iter().filter(|stray| stray.model_id == *name).collect();
        let detail = match strays.iter().any(|stray| stray.round.is_none()) {
            true => "no file, unless it is the misnamed one",
            false => "no file",
        };
        rounds
            .skip_while(|files| !entered(files))
            .filter(|files| !entered(files))
            .map(|files| Some(&*config.rounds[files[0].round].id))
            .filter(|&round| strays.iter().all(|stray| stray.round.as_deref() != round))
            .map(|round| Omission::new(Reason::Absent, name, round, detail))
            .collect()
    }
}
