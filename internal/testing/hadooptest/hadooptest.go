// Package hadooptest gives tests the cluster of scripts/hadoop.sh.
package hadooptest

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"mrfs/internal/testing/testenv"
)

// Need requires the cluster that the environment names.
func Need(t testing.TB) {
	t.Helper()
	if os.Getenv("MRFS_HADOOP_PORT") == "" || os.Getenv("HADOOP_HOME") == "" {
		testenv.Missing(t, `no Hadoop cluster; run eval "$(scripts/hadoop.sh start)"`)
	}
	if err := takeTurn(); err != nil {
		t.Fatal(err)
	}
}

// takeTurn keeps other packages' tests off the cluster until this process ends,
// since some kill its daemons.
var takeTurn = sync.OnceValue(func() error {
	fd, err := unix.Open(filepath.Join(os.Getenv("HADOOP_HOME"), "tests.lock"), unix.O_CREAT|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	return unix.Flock(fd, unix.LOCK_EX)
})

// Slow skips a test unless MRFS_SLOW_TESTS is set.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("MRFS_SLOW_TESTS") == "" {
		t.Skip("takes long; set MRFS_SLOW_TESTS=1")
	}
}

// Path returns a path in HDFS that no other test uses. The cluster's end removes it.
func Path() string { return "/test-" + rand.Text()[:10] }

// Run runs a command that must succeed, such as hadoop or hdfs, and returns its stdout.
func Run(t testing.TB, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, &stderr)
	}
	return string(out)
}

// Script runs scripts/hadoop.sh.
func Script(t testing.TB, args ...string) string {
	t.Helper()
	return Run(t, append([]string{testenv.RepoPath("scripts", "hadoop.sh")}, args...)...)
}

// Kill ends a daemon as a crash would. The cluster is whole again when the test ends.
func Kill(t testing.TB, daemon string) {
	t.Helper()
	t.Cleanup(func() { Script(t, "start") })
	Script(t, "kill", daemon)
}

// Freeze makes a daemon fall silent until the test ends.
func Freeze(t testing.TB, daemon string) {
	t.Helper()
	t.Cleanup(func() { Script(t, "restart", daemon) })
	Script(t, "freeze", daemon)
}

// StartAnother puts a cluster of the test's own in the environment, on the next twenty ports.
func StartAnother(t *testing.T, flags ...string) {
	t.Helper()
	Need(t)
	port, _ := strconv.Atoi(os.Getenv("MRFS_HADOOP_PORT"))
	t.Setenv("MRFS_HADOOP_PORT", strconv.Itoa(port+20))
	t.Cleanup(func() { Script(t, "stop") })
	Export(t, Script(t, append([]string{"start"}, flags...)...))
}

// Export sets, until the test ends, the variables that a cluster's script has printed.
func Export(t *testing.T, exports string) {
	t.Helper()
	for variable := range strings.SplitSeq(Run(t, "bash", "-c", exports+"env -0"), "\x00") {
		if name, value, _ := strings.Cut(variable, "="); strings.Contains(exports, "export "+name+"=") {
			t.Setenv(name, value)
		}
	}
}

// Config returns a copy of the cluster's client configuration, with these KEY=VALUE
// properties added, for HADOOP_CONF_DIR. Any user can read it.
func Config(t testing.TB, properties ...string) string {
	t.Helper()
	dir, err := os.MkdirTemp(os.Getenv("HADOOP_HOME"), "conf-") //nolint:usetesting // other users cannot enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	source := filepath.Join(os.Getenv("HADOOP_HOME"), "etc", "hadoop")
	site := fmt.Sprintf(`<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="%s/hdfs-site.xml"/>`, source)
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		site += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", key, value)
	}
	for _, err := range []error{
		os.Chmod(dir, 0o755),
		os.CopyFS(dir, os.DirFS(source)),
		os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte(site+"</configuration>"), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
