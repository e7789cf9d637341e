//! What a pod takes of its node, by the rules of the kubelet.

use super::pod::{PodSpec, PodStatus};
use super::quantity::{Quantities, Quantity, amounts};
use crate::facts::{PODS, Port};
use allot_scheduler::{Amounts, Name};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    name: Name,
    resources: Requirements,
    ports: Vec<ContainerPort>,
    restart_policy: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerPort {
    host_port: u32,
    protocol: Option<Name>,
    #[serde(rename = "hostIP")]
    host_ip: Option<Name>,
}

impl Container {
    /// For an init container.
    fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    /// During a resize it may hold more than it asks.
    fn request(&self, status: &PodStatus) -> Quantities {
        let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
        let own = statuses.find(|own| own.name == self.name);
        let Some((own, actual)) = own.and_then(|own| Some((own, own.resources.as_ref()?))) else {
            return self.resources.requests.clone();
        };
        let mut request = actual.requests.clone();
        raise(&mut request, &own.allocated_resources);
        if status.condition("PodResizePending").is_none_or(|resize| resize.reason != "Infeasible") {
            raise(&mut request, &self.resources.requests);
        }
        request
    }
}

fn add(sum: &mut Quantities, more: &Quantities) {
    for (name, quantity) in more {
        let total = sum.entry(name.clone()).or_default();
        total.0 = total.0.saturating_add(quantity.0);
    }
}

fn raise(most: &mut Quantities, other: &Quantities) {
    for (name, quantity) in other {
        let largest = most.entry(name.clone()).or_default();
        *largest = (*largest).max(*quantity);
    }
}

pub fn effective(spec: &PodSpec, status: &PodStatus) -> Amounts {
    let (mut request, mut starting) = (Quantities::new(), Quantities::new());
    for container in &spec.init_containers {
        if container.is_sidecar() {
            add(&mut request, &container.request(status));
        } else {
            let mut beside_sidecars = request.clone();
            add(&mut beside_sidecars, &container.resources.requests);
            raise(&mut starting, &beside_sidecars);
        }
    }
    spec.containers.iter().for_each(|container| add(&mut request, &container.request(status)));
    raise(&mut request, &starting);
    // The server admits only CPU, memory and huge pages here.
    request.extend(spec.resources.requests.clone());
    add(&mut request, &spec.overhead);
    request.insert(PODS.into(), Quantity(1000));
    amounts(request)
}

pub fn host_ports(spec: &PodSpec) -> Vec<Port> {
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
    let ports = sidecars.chain(&spec.containers).flat_map(|container| &container.ports);
    let port = |port: &ContainerPort| Port {
        port: format!("{}/{}", port.host_port, port.protocol.as_deref().unwrap_or("TCP")).into(),
        address: port.host_ip.clone().filter(|ip| !matches!(ip.as_str(), "" | "0.0.0.0")),
    };
    ports.filter(|port| port.host_port > 0).map(port).collect()
}
