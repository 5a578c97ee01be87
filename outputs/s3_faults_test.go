package outputs_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/testing/s3test"
	"mrfs/outputs"
)

// An s3Fault is a way in which one request goes wrong.
type s3Fault struct {
	name string
	rule s3test.Rule
	// passing means that the store tries again by itself. After a fatal one no
	// request gets through, which leaves what kill -9 would.
	passing, fatal bool
}

var (
	refuse   = s3test.Refuse(http.StatusConflict, "Injected")
	death    = s3Fault{name: "death", rule: refuse, fatal: true}
	s3Faults = []s3Fault{
		death,
		{name: "refusal", rule: refuse},
		{name: "lost reply", rule: s3test.LoseReply, passing: true},
		{name: "done but refused", rule: func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			refuse(w, r, server)
		}},
	}
)

// strike applies the fault to the n'th request that chosen accepts. hit describes that request, if it came.
func (f s3Fault) strike(n int, chosen func(*http.Request) bool) (rule s3test.Rule, hit func() string) {
	var mu sync.Mutex
	var struck string
	hit = func() string {
		mu.Lock()
		defer mu.Unlock()
		return struck
	}
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		mu.Lock()
		fails := f.fatal && struck != ""
		if chosen(r) {
			n--
			if n == 0 {
				fails, struck = true, f.name+" at "+s3test.Describe(r)
			}
		}
		mu.Unlock()
		if fails {
			f.rule(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}, hit
}

// each calls try with the fault at each request in turn. Without MRFS_SLOW_TESTS it takes just one.
func (f s3Fault) each(t *testing.T, mixed bool, try func(p *place, rule s3test.Rule, hit func() string)) {
	p := newPlace(t)
	first, all := 1, os.Getenv("MRFS_SLOW_TESTS") != ""
	if !all {
		first = 10 + len(t.Name())%30
	}
	// To any other fault, a request that changes nothing would repeat a refusal, or the death at the next change.
	chosen := func(r *http.Request) bool {
		return f.name == "refusal" || r.Method != http.MethodGet && r.Method != http.MethodHead
	}
	for n := first; ; n++ {
		p.prefix = fmt.Sprint(n, "/")
		if mixed {
			p.local = t.TempDir()
		}
		p.proxy.Follow(nil)
		rule, hit := f.strike(n, chosen)
		try(p, rule, hit)
		p.wantNoUploads(hit())
		if hit() == "" || !all {
			t.Logf("the last fault was at request %d", n)
			return
		}
	}
}

func (p *place) runTrial(tr trial) error {
	job, err := p.tryOpen(outputs.Config{},
		outputs.Output{Name: "plain", Dir: "a", IfExists: tr.ifExists},
		outputs.Output{Name: "packed", Dir: "a", Compress: "gzip"},
		outputs.Output{Name: "routed", Dir: "b", IfExists: tr.ifExists, Route: "{key}/{file}"},
		outputs.Output{Name: "joined", Dir: "b", Route: "{key}.txt"})
	if err != nil {
		return err
	}
	if err := work(job); err != nil {
		_ = job.Abort()
		return err
	}
	defer job.Close()
	return commit(job)
}

// settle lets a later job see to one directory, and do nothing more.
func (p *place) settle(dir string) {
	p.t.Helper()
	p.proxy.Follow(s3test.Later)
	must(p.t, p.open(outputs.Config{}, outputs.Output{Dir: dir, IfExists: "append"}).Abort())
}

// checkMarks holds at any moment: a directory with a _SUCCESS is one whole result.
func (p *place) checkMarks(tr trial, fault string) {
	p.t.Helper()
	got := p.read().published()
	for _, dir := range []string{"a", "b"} {
		part := below(got, dir)
		if _, marked := got[dir+"/_SUCCESS"]; marked && !maps.Equal(part, below(tr.before, dir)) && !maps.Equal(part, below(tr.after, dir)) {
			p.t.Fatalf("%s: _SUCCESS stands over %q", fault, part)
		}
	}
}

func TestOnS3AnyRequestMayGoWrong(t *testing.T) {
	for _, c := range []struct {
		trial string
		mixed bool
	}{{"plain", false}, {"replace", false}, {"append", true}} {
		tr := trials()[c.trial]
		for _, fault := range s3Faults {
			t.Run(c.trial+"/"+fault.name, func(t *testing.T) {
				order := []string{"a", "b"}
				fault.each(t, c.mixed, func(p *place, rule s3test.Rule, hit func() string) {
					p.plant(tr.before)
					p.proxy.Follow(rule)
					err := p.runTrial(tr)
					if err != nil && (fault.passing || !strings.Contains(err.Error(), "Injected") && !strings.Contains(err.Error(), "409")) {
						t.Fatalf("%s: ended with %v", hit(), err)
					}
					if fault.passing {
						p.wantNoUploads(hit())
					}
					// Separate jobs, in either order, must agree on whether it committed.
					order[0], order[1] = order[1], order[0]
					for _, dir := range order {
						p.checkMarks(tr, hit())
						p.settle(dir)
					}
					got := p.read()
					switch {
					case maps.Equal(got, tr.after):
						if err != nil && !strings.Contains(err.Error(), "the next job") {
							t.Fatalf("%s: it committed, but ended with %v", hit(), err)
						}
					case err == nil:
						t.Fatalf("%s: it ended well, but (-want +got):\n%s", hit(), cmp.Diff(tr.after, got))
					case tr.direct(): // which keeps the files that had arrived
						must(t, p.runTrial(trial{ifExists: "replace"}))
						p.wantFiles(hit(), tr.after)
					default:
						p.wantFiles(hit(), tr.before)
					}
				})
			})
		}
	}
}

// A commit dies at its first completion, and the job that finishes it dies in turn.
func TestOnS3TheNextJobMayDieToo(t *testing.T) {
	tr := trials()["replace"]
	death.each(t, false, func(p *place, rule s3test.Rule, hit func() string) {
		p.plant(tr.before)
		first, _ := death.strike(1, isCompletion)
		p.proxy.Follow(first)
		wantError(t, p.runTrial(tr), "the next job on this directory settles")
		p.proxy.Follow(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			s3test.Later(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { rule(w, r, server) }))
		})
		if job, err := p.tryOpen(outputs.Config{}, outputs.Output{Dir: "a", IfExists: "append"}); err == nil {
			_ = job.Abort()
		}
		p.checkMarks(tr, hit())
		p.settle("b")
		p.settle("a")
		p.wantFiles(hit(), tr.after)
	})
}

// runTasks does what a runner does: two tasks with a private file each, and a commit.
func (p *place) runTasks(attempt string) error {
	job, err := p.tryOpen(outputs.Config{Atomic: true, Resume: true, Fingerprint: "same"}, outputs.Output{Dir: "a", IfExists: "append"})
	if err != nil {
		return err
	}
	defer job.Close()
	if err := job.SaveState([]byte("state")); err != nil {
		return err
	}
	tasks, err := job.Tasks()
	if err != nil {
		return err
	}
	for _, task := range []string{"m-0", "m-1"} {
		if _, err := tasks.Result(p.st, task); err != nil {
			if _, err := p.attempt(tasks, task, attempt); err != nil {
				return err
			}
		}
		if err := p.checkPrivate(tasks, task); err != nil {
			return err
		}
	}
	return commit(job)
}

func TestOnS3TasksCountOnceWhateverGoesWrong(t *testing.T) {
	for _, fault := range s3Faults {
		t.Run(fault.name, func(t *testing.T) {
			fault.each(t, false, func(p *place, rule s3test.Rule, hit func() string) {
				p.proxy.Follow(rule)
				if err := p.runTasks("first"); err != nil && fault.passing {
					t.Fatalf("%s: %v", hit(), err)
				}
				p.proxy.Follow(s3test.Later)
				if err := p.runTasks("second"); err != nil && !errors.Is(err, outputs.ErrCommitted) {
					t.Fatalf("%s: the next job: %v", hit(), err)
				}
				p.settle("a")
				got := p.read()
				maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(path.Base(name), ".mrfs-") })
				tasks := map[string]bool{}
				for name := range got {
					if task, found := strings.CutPrefix(name, "a/part-"); found {
						tasks[task[:3]] = true
					}
				}
				if _, marked := got["a/_SUCCESS"]; !marked || len(tasks) != 2 || len(got) != 4 {
					t.Fatalf("%s: it left %q", hit(), got)
				}
			})
		})
	}
}
