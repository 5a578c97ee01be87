package outputs_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mrfs/internal/testing/s3test"
	"mrfs/outputs"
	"mrfs/store"
	"mrfs/store/s3"
)

// A place holds a test's directories under a prefix in a bucket, but for a, if local is set.
type place struct {
	t             *testing.T
	bucket        *s3test.Bucket
	proxy         *s3test.Proxy
	prefix, local string
	st            store.Store
}

func newPlace(t *testing.T) *place {
	p := &place{t: t, bucket: s3test.NewBucket(t), proxy: s3test.NewProxy(t), st: store.Mux{"file": local, "s3": s3.New()}}
	s3test.Setenv(t, p.proxy.URL)
	return p
}

func (p *place) isLocal(name string) bool { return p.local != "" && store.Within(name, "a") }

func (p *place) loc(name string) string {
	if p.isLocal(name) {
		return filepath.Join(p.local, name)
	}
	return p.bucket.Root + "/" + p.prefix + name
}

func (p *place) plant(all files) {
	for name, data := range all {
		if p.isLocal(name) {
			plant(p.t, p.local, files{name: data})
		} else {
			p.bucket.Put(p.prefix+name, data)
		}
	}
}

func (p *place) read() files {
	p.t.Helper()
	found := files(p.bucket.Objects(p.prefix))
	for name, data := range found {
		if path.Base(name) == ".manifest.json" {
			found[name] = ""
		}
		if strings.HasSuffix(name, ".gz") {
			r, err := gzip.NewReader(strings.NewReader(data))
			must(p.t, err)
			plain, err := io.ReadAll(r)
			must(p.t, err)
			found[name] = string(plain)
		}
	}
	if p.local != "" {
		return found.and(read(p.t, p.local))
	}
	return found
}

func (p *place) wantFiles(when string, want files) {
	p.t.Helper()
	if diff := cmp.Diff(want, p.read()); diff != "" {
		p.t.Fatalf("%s: the files differ (-want +got):\n%s", when, diff)
	}
}

func (p *place) wantNoUploads(when string) {
	p.t.Helper()
	if left := p.bucket.Uploads(); len(left) > 0 {
		p.t.Fatalf("%s: uploads are left: %q", when, left)
	}
}

func (p *place) tryOpen(cfg outputs.Config, outs ...outputs.Output) (*outputs.Job, error) {
	cfg.Store = p.st
	for _, o := range outs {
		o.Dir = p.loc(o.Dir)
		if o.Name == "" {
			o.Name = "main"
		}
		cfg.Outputs = append(cfg.Outputs, o)
	}
	return outputs.Open(cfg)
}

func (p *place) open(cfg outputs.Config, outs ...outputs.Output) *outputs.Job {
	p.t.Helper()
	job, err := p.tryOpen(cfg, outs...)
	must(p.t, err)
	return job
}

// begin starts an attempt whose part and private file hold its name.
func (p *place) begin(tasks outputs.Tasks, task, name string) (*outputs.Attempt, error) {
	a, err := tasks.Begin(p.st, "", task)
	if err != nil {
		return nil, err
	}
	part, partErr := a.Create("main", "part-"+task, true)
	private, privateErr := a.CreatePrivate("own")
	if err = errors.Join(partErr, privateErr); err == nil {
		_, err = fmt.Fprint(io.MultiWriter(part, private), name)
	}
	if err != nil {
		a.Abort()
	}
	return a, err
}

func (p *place) attempt(tasks outputs.Tasks, task, name string) (won bool, err error) {
	a, err := p.begin(tasks, task, name)
	if err != nil {
		return false, err
	}
	defer a.Abort()
	return a.Commit(ctx, []byte(name))
}

// checkPrivate wants a task's private file and its result to be of one attempt.
func (p *place) checkPrivate(tasks outputs.Tasks, task string) error {
	result, err := tasks.Result(p.st, task)
	if err != nil {
		return err
	}
	private, err := store.ReadFile(p.st, tasks.PrivateFile(task, "own"))
	if err == nil && string(private) != string(result) {
		p.t.Errorf("task %s has the result of %q and the file of %q", task, result, private)
	}
	return err
}

func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && !strings.Contains(r.URL.Path, "_temporary")
}

func TestOnS3NothingShowsBeforeTheCommitAndNothingIsCopied(t *testing.T) {
	p := newPlace(t)
	job := p.open(outputs.Config{Atomic: true}, outputs.Output{Dir: "a"})
	write(t, job.Roots()[0], "draft", "1\n")
	must(t, job.Sync(ctx))
	must(t, job.Roots()[0].Rename("draft", job.Roots()[0], "f"))
	must(t, job.Sync(ctx))
	if shown := p.read().published(); len(shown) > 0 {
		t.Errorf("before the commit %q shows", shown)
	}
	_, err := p.tryOpen(outputs.Config{}, outputs.Output{Dir: "a"})
	wantError(t, err, "locked by another job")

	p.proxy.Follow(nil)
	must(t, commit(job))
	requests := p.proxy.Requests()
	for i, request := range requests {
		if strings.Contains(request, "/a/f?") && strings.HasPrefix(request, "PUT") {
			t.Errorf("the commit sent data: %s", request)
		}
		if strings.Contains(request, "/a/_SUCCESS?") && slices.ContainsFunc(requests[i:], func(r string) bool { return strings.Contains(r, "uploadId=") }) {
			t.Error("_SUCCESS is not the last")
		}
	}
	p.wantFiles("committed", files{"a/f": "1\n"}.marked("a"))
	p.wantNoUploads("committed")
}

func TestOnS3APlainMountShowsEachFileAndSparesOthers(t *testing.T) {
	p := newPlace(t)
	job := p.open(outputs.Config{}, outputs.Output{Dir: "a"})
	file := write(t, job.Roots()[0], "f", "1\n")
	must(t, job.Sync(ctx))
	h, err := file.Open(true)
	must(t, err)
	must(t, errors.Join(h.Append([]byte("2\n"), 2), h.Close(), job.Sync(ctx)))
	if shown := p.read().published(); shown["a/f"] != "1\n2\n" {
		t.Errorf("%q shows", shown)
	}
	p.plant(files{"a/g": "another's\n"})
	write(t, job.Roots()[0], "g", "3\n")
	wantError(t, commit(job), "has this name")
	must(t, job.Abort())
	p.wantFiles("aborted", files{"a/g": "another's\n"})
	p.wantNoUploads("aborted")
}

func TestOnS3AKeyMakesWayForADirectory(t *testing.T) {
	p := newPlace(t)
	root := t.TempDir()
	for _, job := range []*outputs.Job{
		open(t, root, outputs.Config{}, outputs.Output{Dir: "a", Route: "{key}"}), p.open(outputs.Config{}, outputs.Output{Dir: "a", Route: "{key}"}),
	} {
		write(t, job.Roots()[0], "f", "x\t1\nx/y\t2\n")
		must(t, commit(job))
	}
	p.wantFiles("as on a disk", read(t, root))
	p.wantNoUploads("committed")
}

func TestOnS3OneOfTwoAttemptsCounts(t *testing.T) {
	p := newPlace(t)
	job := p.open(outputs.Config{Atomic: true}, outputs.Output{Dir: "a"})
	tasks, err := job.Tasks()
	must(t, err)
	slow, err := p.begin(tasks, "m-0", "slow")
	must(t, err)
	quickWon, quickErr := p.attempt(tasks, "m-0", "quick")
	slowWon, slowErr := slow.Commit(ctx, []byte("slow"))
	must(t, errors.Join(quickErr, slowErr, p.checkPrivate(tasks, "m-0"), commit(job)))
	if !quickWon || slowWon {
		t.Errorf("the first won: %v; the second: %v", quickWon, slowWon)
	}
	p.wantFiles("committed", files{"a/part-m-0": "quick"}.marked("a"))
	p.wantNoUploads("committed")
	_, err = tasks.Begin(p.st, "", "m-1")
	wantError(t, err, "the job has ended")
}

// A bucket's lifecycle rule may abort the uploads of a job that takes days.
func TestOnS3AnAbortedUploadIsNeverPassedOver(t *testing.T) {
	p := newPlace(t)
	old := files{"a/old": "o\n"}.marked("a")
	p.plant(old)
	objects, _ := store.As[store.ObjectStore](p.st, p.loc("a"))
	begin := func() *outputs.Job {
		job := p.open(outputs.Config{}, outputs.Output{Dir: "a", IfExists: "replace"})
		write(t, job.Roots()[0], "f", "1\n")
		must(t, job.Sync(ctx))
		return job
	}
	job := begin()
	must(t, objects.AbortAll(p.loc("a/f")))
	wantError(t, commit(job), "lifecycle rule")
	must(t, job.Close())
	p.wantFiles("before the decision", old)

	job = begin()
	rule, _ := death.strike(1, isCompletion)
	p.proxy.Follow(rule)
	wantError(t, commit(job), "the next job")
	_ = job.Close()
	p.proxy.Follow(s3test.Later)
	must(t, objects.AbortAll(p.loc("a/f")))
	_, err := p.tryOpen(outputs.Config{}, outputs.Output{Dir: "a", IfExists: "append"})
	wantError(t, err, "holds only a part")
	must(t, commit(begin()))
	p.wantFiles("after it", files{"a/f": "1\n"}.marked("a"))
	p.wantNoUploads("committed")
}
