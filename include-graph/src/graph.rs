//! What keeps what alive: reachability and dominators over weighted nodes.

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Bfs, DfsPostOrder};

/// A file, an include or a command, as the caller chooses. Nodes are numbered from 0 as they are added.
pub type Node = usize;

/// A directed graph whose nodes weigh a number of bytes.
#[derive(Default)]
pub struct Graph {
    inner: DiGraph<u64, ()>,
}

impl Graph {
    pub fn add_node(&mut self, bytes: u64) -> Node {
        self.inner.add_node(bytes).index()
    }

    /// Says that `from` needs `to`.
    pub fn add_edge(&mut self, from: Node, to: Node) {
        self.inner.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
    }

    /// For each node, the fewest edges from `root` to it, if there is a way.
    pub fn depths(&self, root: Node) -> Vec<Option<u32>> {
        let mut depths = vec![None; self.inner.node_count()];
        depths[root] = Some(0);
        let mut walk = Bfs::new(&self.inner, NodeIndex::new(root));
        while let Some(node) = walk.next(&self.inner) {
            let deeper = depths[node.index()].map(|depth| depth + 1);
            for next in self.inner.neighbors(node) {
                depths[next.index()] = depths[next.index()].or(deeper);
            }
        }
        depths
    }

    /// For each node, the bytes that `root` would no longer reach without it, its own included.
    pub fn held_bytes(&self, root: Node) -> Vec<u64> {
        let root = NodeIndex::new(root);
        let dominators = dominators::simple_fast(&self.inner, root);
        let mut held = vec![0; self.inner.node_count()];
        // A depth-first walk finishes every node before its dominator.
        let mut walk = DfsPostOrder::new(&self.inner, root);
        while let Some(node) = walk.next(&self.inner) {
            held[node.index()] += self.inner[node];
            if let Some(dominator) = dominators.immediate_dominator(node) {
                held[dominator.index()] += held[node.index()];
            }
        }
        held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_holds_only_what_no_other_way_reaches() {
        let mut graph = Graph::default();
        let [root, left, right, shared, private, stray] = [0, 1, 2, 100, 1000, 5].map(|bytes| graph.add_node(bytes));
        for (from, to) in
            [(root, left), (root, right), (left, shared), (right, shared), (left, private), (private, left)]
        {
            graph.add_edge(from, to);
        }
        assert_eq!(graph.held_bytes(root), [1103, 1001, 2, 100, 1000, 0]);
        assert_eq!(graph.depths(root)[shared], Some(2));
        assert_eq!(graph.depths(root)[stray], None);
    }
}
