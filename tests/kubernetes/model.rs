//! Random nodes and pods, as plain values for the checker and as objects for the API server.

use super::control_plane::{node, pod, with};
use fastrand::Rng;
use serde_json::{Value, json};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "zone";
pub const RACKS: u32 = 3;
pub const CORDON: &str = "node.kubernetes.io/unschedulable";

/// Thousandths of a CPU, MiB, GPUs and pods.
pub type Amounts = [u64; 4];

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    /// Cases that share an API server are kept apart by this label.
    pub realm: String,
    pub zone: Option<u32>,
    pub rack: u32,
    pub ssd: bool,
    /// Its value and effect.
    pub taint: Option<(u32, &'static str)>,
    pub cordoned: bool,
    pub size: Amounts,
}

#[derive(Clone, Copy, Debug)]
pub enum Affinity {
    ZoneIn(u32, u32),
    ZoneNotIn(u32),
    RackAboveOrNoZone(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerates {
    Nothing,
    Value(u32),
    Effect(&'static str),
    Cordon,
    All,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub name: String,
    pub realm: String,
    pub app: u32,
    pub cpu: u64,
    pub memory: u64,
    pub gpus: u64,
    /// The CPU of a sidecar, and of an init container that comes after it.
    pub sidecar: u64,
    pub init: u64,
    pub ssd: bool,
    pub affinity: Option<Affinity>,
    pub tolerates: Tolerates,
    pub port: Option<(u16, &'static str, &'static str)>,
    /// Each is an app and a topology key.
    pub repels: Option<(u32, &'static str)>,
    pub attracts: Option<(u32, &'static str)>,
    /// Its app, evenly over the zones.
    pub spread: bool,
    pub volume_rack: Option<u32>,
    pub gated: bool,
    pub node: Option<String>,
}

fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

fn at_times<T>(rng: &mut Rng, one_in: u32, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u32(..one_in) == 0).then(|| make(rng))
}

impl Node {
    pub fn random(rng: &mut Rng, realm: &str, number: usize, scale: u64) -> Self {
        let effects = ["NoSchedule", "NoExecute", "PreferNoSchedule"];
        Self {
            name: format!("{realm}-n{number}"),
            realm: realm.into(),
            zone: (rng.u32(..8) > 0).then(|| rng.u32(..3)),
            rack: rng.u32(..RACKS),
            ssd: rng.bool(),
            taint: at_times(rng, 4, |rng| (rng.u32(..2), pick(rng, &effects))),
            cordoned: rng.u32(..10) == 0,
            size: [rng.u64(1..5) * 1000, rng.u64(1..5) * 1024, rng.u64(..2), rng.u64(2..8)]
                .map(|it| it * scale),
        }
    }

    pub fn object(&self) -> Value {
        let [cpu, memory, gpus, pods] = self.size;
        let size = json!({"cpu": format!("{cpu}m"), "memory": format!("{memory}Mi"), "nvidia.com/gpu": gpus, "pods": pods});
        let mut labels = json!({"realm": self.realm, "rack": self.rack.to_string(), "ssd": self.ssd.to_string()});
        self.zone.inspect(|zone| labels[ZONE] = format!("{}-{zone}", self.realm).into());
        let taint = |(value, effect): (u32, _)| json!({"key": "t", "value": value.to_string(), "effect": effect});
        let spec = json!({"unschedulable": self.cordoned, "taints": Vec::from_iter(self.taint.map(taint))});
        with(node(&self.name, size), json!({"metadata": {"labels": labels}, "spec": spec}))
    }
}

impl Pod {
    /// Each rule about other pods comes once in `rarity` pods, and names one of `apps`.
    pub fn random(rng: &mut Rng, realm: &str, apps: u32, rarity: u32) -> Self {
        let app = rng.u32(..apps);
        let term = |rng: &mut Rng| {
            (if rng.bool() { app } else { rng.u32(..apps) }, pick(rng, &[HOST, HOST, ZONE]))
        };
        let (zone, other) = (rng.u32(..3), rng.u32(..3));
        let affinities = [
            Affinity::ZoneIn(zone, other),
            Affinity::ZoneNotIn(zone),
            Affinity::RackAboveOrNoZone(zone),
        ];
        let tolerances = [
            Tolerates::Value(zone),
            Tolerates::Effect("NoExecute"),
            Tolerates::Cordon,
            Tolerates::All,
        ];
        Self {
            name: String::new(),
            realm: realm.into(),
            app,
            cpu: pick(rng, &[0, 100, 250, 500, 1000, 1500]),
            memory: pick(rng, &[0, 128, 512, 1024]),
            gpus: at_times(rng, 8, |_| 1).unwrap_or(0),
            sidecar: at_times(rng, 5, |_| 300).unwrap_or(0),
            init: at_times(rng, 5, |rng| rng.u64(1..3) * 900).unwrap_or(0),
            ssd: rng.u32(..5) == 0,
            affinity: at_times(rng, 4, |rng| pick(rng, &affinities)),
            tolerates: at_times(rng, 2, |rng| pick(rng, &tolerances)).unwrap_or(Tolerates::Nothing),
            port: at_times(rng, rarity, |rng| {
                (
                    rng.u16(80..82),
                    pick(rng, &["TCP", "TCP", "UDP"]),
                    pick(rng, &["", "127.0.0.1", "127.0.0.2"]),
                )
            }),
            repels: at_times(rng, rarity, term),
            attracts: at_times(rng, rarity, term),
            spread: rng.u32(..rarity) == 0,
            volume_rack: at_times(rng, 8, |rng| rng.u32(..RACKS)),
            gated: rng.u32(..40) == 0,
            node: None,
        }
    }

    pub fn object(&self, scheduler: &str) -> Value {
        let realm = &self.realm;
        let requests = json!({"cpu": format!("{}m", self.cpu), "memory": format!("{}Mi", self.memory), "nvidia.com/gpu": self.gpus});
        let mut object = pod(&format!("default/{}", self.name), requests);
        let app = |app: u32| json!({"app": format!("{realm}-{app}")});
        object["metadata"]["labels"] = app(self.app);
        let spec = &mut object["spec"];
        (spec["schedulerName"], spec["nodeName"]) = (scheduler.into(), json!(self.node));
        let init = |name: &str, cpu: u64, restart: Option<&str>| {
            let resources = json!({"requests": {"cpu": format!("{cpu}m")}});
            (cpu > 0).then(|| json!({"name": name, "image": "none", "resources": resources, "restartPolicy": restart}))
        };
        let inits = [init("sidecar", self.sidecar, Some("Always")), init("init", self.init, None)];
        spec["initContainers"] = inits.into_iter().flatten().collect();
        spec["nodeSelector"] = json!({"realm": realm});
        if self.ssd {
            spec["nodeSelector"]["ssd"] = "true".into();
        }
        let test = |key: &str, operator: &str, values: &[String]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        let zone = |zone: u32| format!("{realm}-{zone}");
        let required = "requiredDuringSchedulingIgnoredDuringExecution";
        if let Some(affinity) = self.affinity {
            spec["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"] = match affinity {
                Affinity::ZoneIn(one, other) => {
                    json!([test(ZONE, "In", &[zone(one), zone(other)])])
                }
                Affinity::ZoneNotIn(one) => json!([{}, test(ZONE, "NotIn", &[zone(one)])]),
                Affinity::RackAboveOrNoZone(rack) => {
                    json!([
                        test("rack", "Gt", &[rack.to_string()]),
                        test(ZONE, "DoesNotExist", &[])
                    ])
                }
            };
        }
        for (kind, term) in [("podAntiAffinity", self.repels), ("podAffinity", self.attracts)] {
            term.inspect(|&(other, key)| {
                spec["affinity"][kind][required] =
                    json!([{"labelSelector": {"matchLabels": app(other)}, "topologyKey": key}])
            });
        }
        spec["tolerations"] = match self.tolerates {
            Tolerates::Nothing => json!([]),
            Tolerates::Value(value) => json!([{"key": "t", "value": value.to_string()}]),
            Tolerates::Effect(effect) => json!([{"operator": "Exists", "effect": effect}]),
            Tolerates::Cordon => {
                json!([{"key": CORDON, "operator": "Exists", "effect": "NoSchedule"}])
            }
            Tolerates::All => json!([{"operator": "Exists"}]),
        };
        if let Some((port, protocol, address)) = self.port {
            spec["containers"][0]["ports"] = json!([{"containerPort": port, "hostPort": port, "protocol": protocol, "hostIP": address}]);
        }
        if self.spread {
            let pods = json!({"matchLabels": app(self.app)});
            spec["topologySpreadConstraints"] = json!([{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": pods}]);
        }
        if let Some(rack) = self.volume_rack {
            spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": format!("rack{rack}")}}]);
        }
        if self.gated {
            spec["schedulingGates"] = json!([{"name": "test"}]);
        }
        object
    }
}

/// A volume that only nodes with this label can reach.
pub fn volume(name: &str, key: &str, value: &str, more: Value) -> Value {
    let terms = json!([{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]);
    let spec = json!({
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteMany"],
        "csi": {"driver": "test", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    });
    json!({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": with(spec, more)})
}

pub fn claim(name: &str, more: Value) -> Value {
    let spec =
        json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
    let metadata = json!({"namespace": "default", "name": name});
    with(json!({"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}), more)
}

/// What the volume controller writes to a claim.
pub fn bound_to(volume: &str) -> Value {
    let annotations = json!({"pv.kubernetes.io/bind-completed": "yes"});
    json!({"metadata": {"annotations": annotations}, "spec": {"volumeName": volume}})
}

/// A claim for each rack, bound to a volume there.
pub fn rack_storage() -> impl Iterator<Item = Value> {
    (0..RACKS).flat_map(|rack| {
        let name = format!("rack{rack}");
        [volume(&name, "rack", &rack.to_string(), json!({})), claim(&name, bound_to(&name))]
    })
}
