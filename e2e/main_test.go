// Package e2e tests the built binary as its users run it.
package e2e

import (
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

func TestMain(m *testing.M) {
	status, err := withBinaries(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func withBinaries(run func() int) (status int, err error) {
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
	for name, race := range map[string]bool{"mrfs": race, "mrfs-release": false} {
		build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", filepath.Join(binDir, name), "mrfs/cmd/mrfs")
		if out, err := build.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("building %s: %w\n%s", name, err, out)
		}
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
