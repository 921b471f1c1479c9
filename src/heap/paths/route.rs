use super::text::{Part, fragment, join};
use super::{PathTree, Via};
use crate::heap::{EdgeKind, Heap, Label, NodeId, RootKind};
use crate::{Result, TryPush, try_copy};
use serde::Serialize;

/// The real steps from a root to one object, with nothing folded. It has none if the object was not reached.
#[derive(Debug, Default, Serialize)]
pub struct Route {
    pub steps: Vec<RouteStep>,
    /// It starts at a name in the program, and passes through no stack or VM table.
    pub named: bool,
}

#[derive(Debug, Serialize)]
pub struct RouteStep {
    pub node: NodeId,
    /// What the step adds to the route's text, such as `::QUOTES`, `.@items` or `[*]`. It may be empty.
    pub via: String,
    pub class: String,
}

impl Route {
    pub fn text(&self) -> String {
        join(self.steps.iter().map(|step| step.via.as_str()))
    }
}

impl PathTree {
    pub fn route(&self, heap: &Heap, target: NodeId) -> Result<Route> {
        let mut route = Route { steps: Vec::new(), named: self.path_of(target).is_some() };
        let (mut nodes, mut parts) = (Vec::new(), Vec::new());
        let mut next = self.path_of(target).map(|_| target);
        while let Some(node) = next {
            next = self.owner_of(node);
            let via = self.table.step(self.paths[node.index()]).via;
            route.named &= !matches!(via, Via::Root(RootKind::Vm | RootKind::CallerStack) | Via::Edge(EdgeKind::Stack));
            let (name, owner) = (real_name(heap, via, next, node), next.map(|it| heap.class(it)));
            parts.try_push(Part { via, name, owner, class: heap.class(node) })?;
            nodes.try_push(node)?;
        }
        parts.reverse();
        for (index, &node) in nodes.iter().rev().enumerate() {
            let (via, class) = (try_copy(&fragment(&parts, index))?, try_copy(&heap.class(node).name)?);
            route.steps.try_push(RouteStep { node, via, class })?;
        }
        Ok(route)
    }
}

fn real_name(heap: &Heap, via: Via, owner: Option<NodeId>, node: NodeId) -> &str {
    let name = match owner {
        Some(owner) => {
            let edges = heap.edges(owner).filter(|edge| edge.to == node);
            let mut labels = edges.map(|edge| &heap.labels()[edge.label.index()]);
            labels.find(|label| Via::Edge(label.kind) == via).map(Label::shown)
        }
        None => {
            heap.roots().iter().find(|it| Via::Root(it.kind) == via && it.nodes.contains(&node)).map(|it| &*it.name)
        }
    };
    name.unwrap_or_default()
}
