//! Puts rows in the order of the conversation. On a busy machine the CLI can write a reply before the rows that it follows.

use std::collections::{HashMap, HashSet};

/// A row's id and its parent's, each empty if it has none, and what it holds.
pub struct Linked<T> {
    pub id: String,
    pub parent: String,
    pub content: T,
}

/// As they were written, except that a row waits for a parent that was written after it.
pub fn after_parents<T>(rows: Vec<Linked<T>>) -> Vec<T> {
    let mut to_come: HashSet<String> = rows.iter().map(|row| row.id.clone()).filter(|id| !id.is_empty()).collect();
    let mut waiting: HashMap<String, Vec<Linked<T>>> = HashMap::new();
    let mut ordered = Vec::with_capacity(rows.len());
    for row in rows {
        if to_come.contains(&row.parent) {
            waiting.entry(row.parent.clone()).or_default().push(row);
            continue;
        }
        let mut ready = vec![row];
        while let Some(Linked { id, content, .. }) = ready.pop() {
            ordered.push(content);
            to_come.remove(&id);
            ready.extend(waiting.remove(&id).into_iter().flatten().rev());
        }
    }
    // Only rows that are each other's parents are left.
    ordered.extend(waiting.into_values().flatten().map(|row| row.content));
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_row_whose_parent_comes_later_is_moved() {
        let links = [("c", "b"), ("d", "c"), ("e", "c"), ("", ""), ("a", "gone"), ("b", "a"), ("f", "a")];
        let rows = links.map(|(id, parent)| Linked { id: id.into(), parent: parent.into(), content: id });
        assert_eq!(after_parents(rows.into()), ["", "a", "b", "c", "d", "e", "f"]);
    }
}
