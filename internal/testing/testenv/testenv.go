// Package testenv gives tests what they need of the machine, or says what is missing.
package testenv

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// RunSeeded is the TestMain of a package whose property tests use rapid.
func RunSeeded(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // unless the command line gives another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// Missing skips the test, or fails it under CI=true.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// NeedTools requires these programs on PATH.
func NeedTools(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Missing(t, name+" is not installed; scripts/test.sh installs it")
		}
	}
}

// NeedFUSE requires that this user can mount.
func NeedFUSE(t testing.TB) {
	t.Helper()
	dev, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		Missing(t, "FUSE is not available: "+err.Error())
	}
	_ = dev.Close()
	if os.Geteuid() != 0 {
		NeedTools(t, "fusermount3")
	}
}

// repoRoot is found from the directory in which go test starts a package's
// tests, since under -trimpath the binary does not know where its source lies.
var repoRoot = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// RepoPath returns the absolute path of a file in this repository.
func RepoPath(names ...string) string {
	return filepath.Join(append([]string{repoRoot}, names...)...)
}

// Long skips a test under -short, which scripts/test.sh --quick gives.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("a long trial, left out under -short")
	}
}
