use super::Mask;
use crate::state::Arena;
use crate::{Demand, Map, Resource, Resources, id};

id!(
    /// A [`Demand`] that some task is waiting with.
    pub(crate) ShapeId
);

impl ShapeId {
    pub fn bit(self) -> Mask {
        1 << (self.0 % Mask::BITS)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Shapes {
    pub demands: Arena<ShapeId, Demand>,
    pub ids: Map<Demand, ShapeId>,
    /// Sorted by CPU, so that on a busy node most need no look.
    by_cpu: Vec<(Resources, ShapeId)>,
    /// Those of gangs, which the indexes of room know nothing of.
    pub gangs: Vec<ShapeId>,
    pub gang_mask: Mask,
}

impl Shapes {
    fn position(&self, request: &Resources, id: ShapeId) -> usize {
        self.by_cpu.partition_point(|(other, other_id)| {
            (other[Resource::CPU], *other_id) < (request[Resource::CPU], id)
        })
    }

    pub fn insert(&mut self, demand: Demand) -> ShapeId {
        let id = self.demands.insert(demand.clone());
        self.by_cpu.insert(self.position(&demand.request, id), (demand.request, id));
        if demand.gang.is_some() {
            self.gangs.push(id);
            self.gang_mask |= id.bit();
        }
        self.ids.insert(demand, id);
        id
    }

    pub fn remove(&mut self, id: ShapeId) {
        let demand = self.demands.remove(id);
        self.by_cpu.remove(self.position(&demand.request, id));
        self.ids.remove(&demand);
        if demand.gang.is_some() {
            self.gangs.retain(|&other| other != id);
            self.gang_mask = self.gangs.iter().fold(0, |mask, other| mask | other.bit());
        }
    }

    pub fn fitting<'a>(&'a self, room: &'a Resources) -> impl Iterator<Item = ShapeId> + 'a {
        let enough_cpu = self
            .by_cpu
            .iter()
            .take_while(|(request, _)| request[Resource::CPU] <= room[Resource::CPU]);
        enough_cpu.filter(|(request, _)| request.fits_in(room)).map(|&(_, id)| id)
    }

    pub fn mask_fitting(&self, room: &Resources) -> Mask {
        let mut mask = 0;
        for id in self.fitting(room) {
            mask |= id.bit();
            if mask == Mask::MAX {
                break;
            }
        }
        mask
    }
}
