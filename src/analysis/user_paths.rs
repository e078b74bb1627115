//! The names that a bundle's files have on the user's machine.

use base::path;
use bstr::BString;

use super::Bundle;
use crate::platform;

pub struct UserPaths {
    top: BString,
    /// The folder that the top of the bundle is a copy of, if that is known.
    pub project: Option<BString>,
}

impl UserPaths {
    pub fn new(bundle: &Bundle, project: Option<BString>) -> UserPaths {
        let top = bundle.snapshot.roots().first().map(|root| root.path.clone()).unwrap_or_default();
        UserPaths { top: top.into(), project }
    }

    pub fn within_the_project(&self, file: &[u8]) -> BString {
        path::relative(&self.top, file).into()
    }

    /// An import keeps each file from outside the project below `system`, under its whole path.
    pub fn outside_the_project(&self, file: &[u8]) -> Option<BString> {
        let name = self.within_the_project(file);
        let whole = name.strip_prefix(b"system").filter(|whole| whole.starts_with(b"/"))?;
        platform::path(whole).exists().then(|| whole.into())
    }

    pub fn of(&self, file: &[u8]) -> BString {
        let name = self.within_the_project(file);
        let own = self.project.as_ref().map(|project| path::join(project, &name).into());
        self.outside_the_project(file).or(own).unwrap_or(name)
    }
}
