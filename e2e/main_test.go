// Package e2e tests the built binary as its users run it. Tests run in parallel,
// but for those that kill Hadoop's daemons, which are therefore over first.
package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// binDir holds mrfs, built with the race detector if the tests are, and
// mrfs-release, built without it, for tests of memory and of large inputs.
var binDir string

// binDirVariable hands binDir to a copy of these tests that one of them starts.
const binDirVariable = "MRFS_E2E_BINARIES"

func TestMain(m *testing.M) {
	status, err := withBinaries(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func build(name string, env []string, flags ...string) error {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", filepath.Join(binDir, name)}, flags, []string{"mrfs/cmd/mrfs"})...)
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return nil
}

// buildRelease compiles as the scripts do, and so shares their build cache.
func buildRelease(name string, flags ...string) error {
	return build(name, []string{"CGO_ENABLED=0"}, append(flags, "-trimpath")...)
}

func withBinaries(run func() int) (status int, err error) {
	if binDir = os.Getenv(binDirVariable); binDir != "" {
		return run(), nil
	}
	if binDir, err = os.MkdirTemp("", "mrfs-e2e-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(binDir)
	// An ordinary user runs the binaries too, and may leave race reports here.
	if err := os.Chmod(binDir, 0o777|os.ModeSticky); err != nil {
		return 0, err
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if err := errors.Join(
		build("mrfs", nil, fmt.Sprint("-race=", race)),
		buildRelease("release/mrfs"),
		os.Symlink("release/mrfs", filepath.Join(binDir, "mrfs-release")),
	); err != nil {
		return 0, err
	}
	status = run()
	// A server in the background has no stderr, so its races go to files.
	reports, _ := filepath.Glob(filepath.Join(binDir, "race.*"))
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		err = fmt.Errorf("mrfs has a data race:\n%s", text)
	}
	return status, err
}
