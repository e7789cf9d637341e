//! When a job waited on what, found by replaying its wait.

use super::Reader;
use allot_scheduler::{Code, JobStatus, Millis, Scheduler, Time};
use anyhow::Result;

/// It replays no more than this, which takes about a second.
const MOST_EVENTS: u64 = 2_000_000;

/// Stretches of one code, each with its start and end. `waited` is what they come to at `until`, but
/// for any part that is past the retention or past [`MOST_EVENTS`].
pub fn timeline(
    reader: &mut Reader,
    job: &JobStatus,
    waited: &[(Code, Millis)],
    until: Time,
) -> Result<Vec<(Code, Time, Time)>> {
    let mut left: Millis = waited.iter().map(|&(_, span)| span).sum();
    let first_wait_ends = job.started.or(job.finished).map_or(until, |end| end.min(until));
    match waited {
        [] => return Ok(Vec::new()),
        [(code, _)] if job.submitted + left == first_wait_ends => {
            return Ok(vec![(*code, job.submitted, first_wait_ends)]);
        }
        _ => {}
    }
    let mut from = job.submitted.max(reader.horizon()?.unwrap_or(0));
    let (mut replay, first) = reader.state_at(from)?;
    let mut stretches: Vec<(Code, Time, Time)> = Vec::new();
    // Returns whether any of the wait is still to come.
    let mut pass_to = |state: &Scheduler, time: Time| {
        let to = time.min(until);
        if let Some(code) = (to > from).then(|| state.code(job.id)).flatten() {
            match stretches.last_mut().filter(|last| (last.0, last.2) == (code, from)) {
                Some(last) => last.2 = to,
                None => stretches.push((code, from, to)),
            }
            left = left.saturating_sub(to - from);
        }
        from = from.max(to);
        left > 0 && from < job.finished.map_or(until, |end| end.min(until))
    };
    let mut goes_on = true;
    reader.replay_from(first, &mut replay, |state, next| {
        goes_on = pass_to(state, next.time) && next.seq <= first + MOST_EVENTS;
        goes_on
    })?;
    if goes_on {
        pass_to(replay.state(), until);
    }
    Ok(stretches)
}
