package inspect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"mrfs/internal/cli/job"
	"mrfs/internal/testing/testenv"
	"mrfs/split"
	"mrfs/store"
)

func TestMain(m *testing.M) { testenv.RunSeeded(m) }

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

var local = store.Local{}

// planOf plans a job as the command line gives it.
func planOf(t failer, args ...string) *split.Plan {
	t.Helper()
	set := pflag.NewFlagSet("inspect", pflag.ContinueOnError)
	flags := job.Bind(set)
	must(t, set.Parse(args))
	j, err := flags.Job(local, 0, set.NArg())
	must(t, err)
	plan, err := j.Plan(local)
	must(t, err)
	return plan
}

const allSplits = -1

// printed is the text of a plan, or of one of its splits.
func printed(plan *split.Plan, index, width int, o Options) (string, error) {
	var text strings.Builder
	var err error
	if p := NewPrinter(&text, width, o, nil); index == allSplits {
		err = p.Plan(plan)
	} else {
		err = p.Split(plan.Inputs[0], plan.Inputs[0].Splits[index])
	}
	return text.String(), err
}

// inTempDir makes a new working directory with these files.
func inTempDir(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, data := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(data), 0o644))
	}
}

// wantPhrases looks for each phrase in text, wherever its lines are broken.
func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	joined := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if !strings.Contains(joined, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}
