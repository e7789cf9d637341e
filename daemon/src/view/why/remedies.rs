use crate::view::amounts::seconds;
use crate::view::words::counted;
use crate::view::{Amounts, Words};
use allot_formats::units::{Amount, Elapsed, Factor, Percent, exact_amount, exact_duration};
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RemedyKind {
    Request,
    TimeLimit,
    Queue,
    ArrayLimit,
    Release,
    Resume,
    #[default]
    Settings,
}

/// Fields that have no bearing are left out.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RemedyView {
    pub kind: RemedyKind,
    pub message: String,
    /// What to type, quoted for a shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Those that it would ask less of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Amounts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_limit_seconds: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Name>,
    /// All of them together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<SettingView>,
    /// Where the job starts only with the next round of preemption, how many tasks that ends for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preempts: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingView {
    /// Null for a key at the top of the configuration.
    pub queue: Option<Name>,
    /// With dots where it is nested.
    pub key: String,
    /// As YAML.
    pub value: String,
}

impl RemedyView {
    pub fn new(job: JobId, remedy: &Remedy, words: Words) -> Self {
        let (mut view, args) = match &remedy.change {
            Change::Update(update) => {
                let (view, flags) = Self::update(update);
                let group = update.group.map(|group| ["--group".into(), group.to_string()]);
                let verb = ["update".into(), job.to_string()].into_iter();
                (view, verb.chain(group.into_iter().flatten()).chain(flags).collect())
            }
            Change::Release => (
                Self::of(RemedyKind::Release, "release it"),
                vec!["release".into(), job.to_string()],
            ),
            Change::Resume { node, gpu } => {
                let mut args =
                    vec!["resume".into(), "--node".into(), words.names.node(*node).into()];
                args.extend(gpu.iter().flat_map(|gpu| ["--gpu".into(), gpu.to_string()]));
                (Self::of(RemedyKind::Resume, "have an administrator end the drain"), args)
            }
            Change::Settings(settings) => (Self::settings(settings, words), Vec::new()),
        };
        view.command = (!args.is_empty()).then(|| format!("allot {}", shell_words::join(args)));
        view.preempts = remedy.victims;
        view.message += &match remedy.victims {
            None => String::new(),
            Some(0) => ", and the next round of preemption starts it".into(),
            Some(victims) => {
                format!(", and the next round preempts {} for it", counted(victims, "task"))
            }
        };
        view
    }

    /// A pod's request and queue are in the pod, so no command of allot's changes them.
    pub fn put_for_pods(&mut self) {
        let how = match (&self.kind, &self.queue) {
            (RemedyKind::Request, _) => "in its pods' spec".into(),
            (_, Some(queue)) => format!("label its pods {}={queue}", allot_kubernetes::keys::QUEUE),
            _ => return,
        };
        self.message += &format!(" ({how})");
        self.command = None;
    }

    fn of(kind: RemedyKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), ..Self::default() }
    }

    fn update(update: &Update) -> (Self, Vec<String>) {
        if let Some(queue) = &update.queue {
            let view = Self::of(RemedyKind::Queue, format!("move it to {queue}"));
            return (
                Self { queue: Some(queue.clone()), ..view },
                vec!["-q".into(), queue.to_string()],
            );
        }
        if let Some(Some(limit)) = update.time_limit {
            let message = format!(
                "give it a time limit of {}, so that it ends before the room is needed",
                Elapsed(limit)
            );
            let view = Self {
                time_limit_seconds: Some(seconds(limit)),
                ..Self::of(RemedyKind::TimeLimit, message)
            };
            return (view, vec!["--time".into(), exact_duration(limit)]);
        }
        if let Some(Some(most)) = update.max_running {
            let view =
                Self::of(RemedyKind::ArrayLimit, format!("let {most} of its tasks run at once"));
            return (view, vec!["--array-limit".into(), most.to_string()]);
        }
        let flag = |(name, amount): &(Name, u64)| match name.as_str() {
            "cpu" | "memory" | "gpu" => [format!("--{name}"), exact_amount(name, *amount)],
            _ => ["--resource".into(), format!("{name}={}", exact_amount(name, *amount))],
        };
        let amounts: Vec<_> = update
            .request
            .iter()
            .map(|(name, amount)| format!("{} {name}", Amount(name, *amount)))
            .collect();
        let view = Self::of(RemedyKind::Request, format!("ask for {}", amounts.join(" and ")));
        (
            Self { resources: Some(Amounts(update.request.to_vec())), ..view },
            update.request.iter().flat_map(flag).collect(),
        )
    }

    fn settings(settings: &[Setting], words: Words) -> Self {
        let settings: Vec<_> =
            settings.iter().flat_map(|setting| SettingView::of(setting, words)).collect();
        let describe = |SettingView { queue, key, value }: &SettingView| match queue {
            Some(queue) => format!("{key} of {queue} to {value}"),
            None => format!("{key} to {value}"),
        };
        let changes: Vec<_> = settings.iter().map(describe).collect();
        let message = format!("have an administrator set {}", changes.join(" and "));
        Self { settings, ..Self::of(RemedyKind::Settings, message) }
    }
}

impl SettingView {
    fn of(setting: &Setting, words: Words) -> Vec<Self> {
        let global = |key: &str, value: bool| Self {
            queue: None,
            key: key.into(),
            value: value.to_string(),
        };
        let (path, template, to) = match setting {
            Setting::Queue { path, template, to } => (path, template, to),
            Setting::Backfill => return vec![global("backfill.enabled", true)],
            Setting::Preemption => {
                let knobs = words.scheduler.map(|scheduler| &scheduler.policy().preemption);
                let enable = knobs
                    .is_none_or(|knobs| !knobs.enabled)
                    .then(|| global("preemption.enabled", true));
                let act = knobs
                    .is_some_and(|knobs| knobs.observe_only)
                    .then(|| global("preemption.observe_only", false));
                return enable.into_iter().chain(act).collect();
            }
        };
        let map = |amounts: &allot_scheduler::Amounts| {
            let each = amounts
                .iter()
                .map(|(name, amount)| format!("{name}: {}", exact_amount(name, *amount)));
            format!("{{{}}}", each.collect::<Vec<_>>().join(", "))
        };
        let (key, value) = match to {
            QueueSetting::Max(Max::Percent(part)) => ("max", Percent(*part).to_string()),
            QueueSetting::Max(Max::Amounts(amounts)) => ("max", map(amounts)),
            QueueSetting::MaxRunningJobs(most) => ("max_running_jobs", most.to_string()),
            QueueSetting::MaxRunningJobsPerUser(most) => {
                ("max_running_jobs_per_user", most.to_string())
            }
            QueueSetting::UserLimitFactor(factor) => {
                ("user_limit_factor", Factor(*factor).to_string())
            }
            QueueSetting::LeaderShare(share) => ("leader_share", Percent(*share).to_string()),
            QueueSetting::UserLimit(amounts) => ("user_limit", map(amounts)),
        };
        let key = format!("{}{key}", if *template { "template." } else { "" });
        vec![Self { queue: Some(path.clone()), key, value }]
    }
}
