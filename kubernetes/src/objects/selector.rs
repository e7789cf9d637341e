//! Selectors of labels and of nodes, as the scheduler's tests.

use super::or_empty;
use crate::facts::NODE_NAME;
use allot_scheduler::{Is, Labels, Name, Test};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Expression {
    key: Name,
    /// A storage class's topologies have none.
    operator: Option<Name>,
    #[serde(deserialize_with = "or_empty")]
    values: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    match_labels: Labels,
    match_expressions: Vec<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    #[serde(deserialize_with = "or_empty")]
    pub node_selector_terms: Vec<NodeTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    #[serde(alias = "matchLabelExpressions")]
    match_expressions: Vec<Expression>,
    /// The only field that the server admits is the node's name.
    match_fields: Vec<Expression>,
}

impl Expression {
    /// What cannot be understood passes nowhere.
    fn test(self) -> Test {
        let number = || self.values.first()?.parse().ok();
        let is = match self.operator.as_deref() {
            None | Some("In") => Some(Is::In(self.values)),
            Some("NotIn") => Some(Is::NotIn(self.values)),
            Some("Exists") => Some(Is::Present),
            Some("DoesNotExist") => Some(Is::Absent),
            Some("Gt") => number().map(Is::Above),
            Some("Lt") => number().map(Is::Below),
            Some(_) => None,
        };
        Test { key: self.key, is: is.unwrap_or(Is::In(Vec::new())) }
    }
}

impl LabelSelector {
    pub fn tests(self) -> Vec<Test> {
        let equal = |(key, value)| Test { key, is: Is::In(vec![value]) };
        let expressions = self.match_expressions.into_iter().map(Expression::test);
        self.match_labels.into_iter().map(equal).chain(expressions).collect()
    }
}

impl NodeSelector {
    /// An empty term matches no node.
    pub fn any_of(self) -> Vec<Vec<Test>> {
        let tests = |term: NodeTerm| -> Vec<_> {
            let by_name = |field: Expression| Test { key: NODE_NAME.into(), ..field.test() };
            let labels = term.match_expressions.into_iter().map(Expression::test);
            labels.chain(term.match_fields.into_iter().map(by_name)).collect()
        };
        self.node_selector_terms.into_iter().map(tests).filter(|tests| !tests.is_empty()).collect()
    }
}
