"""A clone of the repository that Argo CD follows."""

import subprocess

import yaml

APPLICATIONS = "manifests/argocd/applications"


class Repository:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder
        folder.mkdir()
        self.git("clone", url, ".")
        self.git("symbolic-ref", "HEAD", "refs/heads/main")

    def git(self, *arguments, check=True):
        author = ["-c", "user.name=drills", "-c", "user.email=drills@example.com"]
        done = subprocess.run(["git", *author, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def read(self, path):
        return list(yaml.safe_load_all((self.folder / path).read_text()))

    def write(self, path, *documents):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(yaml.safe_dump_all(documents, sort_keys=False))

    def push(self, message):
        """Returns the commit. Other drills push too, each to files of its own."""
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        while self.git("push", "origin", "main", check=False).returncode:
            before = self._head()
            self.git("pull", "--rebase", "origin", "main")
            if self._head() == before:  # Nobody got there first, so the push has another fault.
                self.git("push", "origin", "main")
        return self._head()

    def includes(self, revision, commit):
        if not revision:
            return False
        if self.git("cat-file", "-e", revision, check=False).returncode:
            self.git("fetch", "origin")
        return self.git("merge-base", "--is-ancestor", commit, revision, check=False).returncode == 0

    def _head(self):
        return self.git("rev-parse", "HEAD").stdout.strip()
