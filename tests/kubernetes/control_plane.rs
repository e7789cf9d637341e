//! A real etcd and API server on loopback, with no kubelet and no controllers. The benchmark uses it too.

use allot_kubernetes_client::api::{Api, Failure};
use hyper::Method;
use serde_json::{Value, json};
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio::runtime::Runtime;

const AT_ONCE: usize = 128;
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(50);
/// A token, and then its user.
const TOKENS: &str = "admin,admin,1,system:masters\nu1,u1,2\nscheduler,system:kube-scheduler,3\n";

/// It is killed when dropped.
pub struct Server(pub Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub struct ControlPlane {
    pub runtime: Runtime,
    /// Signed in as an administrator.
    pub api: Api,
    api_server: Option<Server>,
    etcd: Option<Server>,
    /// A loopback address of its own, so that nothing takes a port while its server is down.
    host: Ipv4Addr,
    /// Of the API server, and of etcd for clients and for peers.
    ports: [u16; 3],
    folder: TempDir,
}

fn spawn(folder: &Path, program: &str, args: &str) -> Server {
    let log = File::options().create(true).append(true).open(folder.join(format!("{program}.log")));
    let mut command = Command::new(program);
    command.args(args.split_whitespace()).current_dir(folder).env_remove("LD_LIBRARY_PATH");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.unwrap());
    Server(command.spawn().unwrap_or_else(|error| panic!("cannot start {program}: {error}")))
}

fn write_kubeconfig(folder: &Path, user: &str, server: &str, token: &str) -> PathBuf {
    let authority = folder.join("tls.crt");
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": authority}}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        "current-context": "test",
    });
    let path = folder.join(format!("{user}.kubeconfig"));
    std::fs::write(&path, config.to_string()).unwrap();
    path
}

/// Where an object is created.
pub fn collection(object: &Value) -> String {
    let version = object["apiVersion"].as_str().unwrap_or("v1");
    let kind = object["kind"].as_str().unwrap().to_lowercase();
    let namespace = object["metadata"]["namespace"].as_str();
    format!(
        "/{}/{version}{}/{kind}{}",
        if version == "v1" { "api" } else { "apis" },
        namespace.map_or(String::new(), |namespace| format!("/namespaces/{namespace}")),
        if kind.ends_with('s') { "es" } else { "s" }
    )
}

impl ControlPlane {
    /// With the shipped manifests applied.
    pub fn start(folder: TempDir) -> Self {
        let host = Ipv4Addr::new(127, fastrand::u8(128..255), fastrand::u8(..), fastrand::u8(..));
        let listeners = [(); 3].map(|()| TcpListener::bind((host, 0)).unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let key = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout tls.key \
            -out tls.crt -subj /CN=test -addext subjectAltName=IP:{} \
            -addext basicConstraints=critical,CA:false",
            host
        );
        assert!(spawn(folder.path(), "openssl", &key).0.wait().unwrap().success());
        std::fs::write(folder.path().join("tokens.csv"), TOKENS).unwrap();
        let server = format!("https://{host}:{}", ports[0]);
        let admin = write_kubeconfig(folder.path(), "admin", &server, "admin");
        for user in ["u1", "scheduler"] {
            write_kubeconfig(folder.path(), user, &server, user);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let api = runtime.block_on(Api::connect(Some(&admin))).unwrap();
        let mut plane = Self { runtime, api, api_server: None, etcd: None, host, ports, folder };
        plane.start_etcd();
        plane.start_api_server("");
        let manifests = concat!(env!("CARGO_MANIFEST_DIR"), "/../etc/kubernetes");
        let warnings =
            plane.kubectl("admin", &["apply", "--warnings-as-errors", "-k", manifests], "");
        warnings.unwrap();
        let path = "/api/v1/namespaces/allot/serviceaccounts/allot/token";
        let token = plane.call(Method::POST, path, &json!({"spec": {}})).unwrap();
        let token = token["status"]["token"].as_str().unwrap();
        plane.write_kubeconfig("allot", &server, token);
        plane
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// `allot` is the shipped service account.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.path(&format!("{user}.kubeconfig"))
    }

    pub fn write_kubeconfig(&self, user: &str, server: &str, token: &str) -> PathBuf {
        write_kubeconfig(self.folder.path(), user, server, token)
    }

    pub fn start_etcd(&mut self) {
        let [_, clients, peers] = self.ports.map(|port| format!("http://{}:{port}", self.host));
        let args = format!(
            "--data-dir etcd --listen-client-urls {clients} --advertise-client-urls {clients} \
            --listen-peer-urls {peers} --initial-advertise-peer-urls {peers} --initial-cluster default={peers}"
        );
        self.etcd = Some(spawn(self.folder.path(), "etcd", &args));
    }

    /// Kills the one that runs, if any, and returns once the new one is ready.
    pub fn start_api_server(&mut self, flags: &str) {
        let ([port, etcd, _], host) = (self.ports, self.host);
        let args = format!(
            "--etcd-servers=http://{host}:{etcd} --bind-address={host} --secure-port={port} \
            --advertise-address={host} --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
            --cert-dir=certs --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key \
            --service-account-issuer=test --token-auth-file=tokens.csv --authorization-mode=RBAC \
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 \
            --disable-admission-plugins=ServiceAccount,TaintNodesByCondition {flags}"
        );
        self.api_server = None;
        self.api_server = Some(spawn(self.folder.path(), "kube-apiserver", &args));
        let began = Instant::now();
        let answers = |path| self.runtime.block_on(self.api.send(Method::GET, path, Vec::new()));
        while answers("/readyz").and_then(|_| answers("/api/v1/namespaces/default")).is_err() {
            let log = || std::fs::read_to_string(self.path("kube-apiserver.log")).unwrap();
            assert!(began.elapsed() < PATIENCE, "no API server:\n{}", log());
            std::thread::sleep(PAUSE);
        }
    }

    pub fn stop(&mut self) {
        (self.api_server, self.etcd) = (None, None);
    }

    /// Under its usual role, with its limit on requests raised. It takes the pods that name `name`.
    pub fn kube_scheduler(&self, name: &str) -> Server {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.kubeconfig("scheduler"), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": false},
            "profiles": [{"schedulerName": name}],
        });
        std::fs::write(self.path("scheduler.json"), config.to_string()).unwrap();
        spawn(self.folder.path(), "kube-scheduler", "--config scheduler.json --secure-port=0")
    }

    /// An error has what it printed.
    pub fn kubectl(&self, user: &str, args: &[&str], input: &str) -> Result<(), String> {
        std::fs::write(self.path("input"), input).unwrap();
        let mut command = Command::new("kubectl");
        command
            .arg("--kubeconfig")
            .arg(self.kubeconfig(user))
            .arg("--cache-dir")
            .arg(self.path("cache"));
        let output =
            command.args(args).stdin(File::open(self.path("input")).unwrap()).output().unwrap();
        output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
    }

    /// A server that has just started turns requests away until its caches are filled.
    pub fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Failure> {
        let began = Instant::now();
        loop {
            match self.runtime.block_on(self.api.call(method.clone(), path, body)) {
                Err(Failure { code: 429, .. }) if began.elapsed() < PATIENCE => {
                    std::thread::sleep(PAUSE)
                }
                reply => return reply,
            }
        }
    }

    /// Many at once, begun in order.
    pub fn post_all(&self, requests: impl IntoIterator<Item = (String, Value)>) {
        let requests = Arc::new(parking_lot::Mutex::new(Vec::from_iter(requests).into_iter()));
        let work = |_| {
            let (api, requests) = (self.api.clone(), requests.clone());
            async move {
                while let Some((path, body)) = { requests.lock().next() } {
                    let reply = api.call::<serde::de::IgnoredAny>(Method::POST, &path, &body).await;
                    reply.unwrap_or_else(|failure| panic!("{failure:?} for {body}"));
                }
            }
        };
        self.runtime.block_on(async {
            tokio::task::JoinSet::from_iter((0..AT_ONCE).map(work)).join_all().await
        });
    }

    pub fn create(&self, objects: impl IntoIterator<Item = Value>) {
        self.post_all(objects.into_iter().map(|object| (collection(&object), object)));
    }
}

/// `allocatable` is in place of, or beside, 4 CPUs, 16 GiB and 110 pods.
pub fn node(name: &str, allocatable: Value) -> Value {
    let labels = json!({"kubernetes.io/hostname": name});
    let usual = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
    let status = json!({"allocatable": with(usual, allocatable)});
    json!({"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status})
}

/// `key` is `NAMESPACE/NAME`.
pub fn pod(key: &str, requests: Value) -> Value {
    let (namespace, name) = key.split_once('/').unwrap();
    let resources = json!({"requests": requests, "limits": requests});
    let containers = json!([{"name": "main", "image": "none", "resources": resources}]);
    json!({
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"schedulerName": "allot", "containers": containers},
    })
}

/// Merges objects at every depth.
pub fn with(mut base: Value, more: Value) -> Value {
    let (true, Value::Object(fields)) = (base.is_object(), &more) else { return more };
    for (key, value) in fields {
        base[key] = with(base[key].take(), value.clone());
    }
    base
}
