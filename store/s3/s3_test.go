package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"mrfs/internal/testing/conformance"
	"mrfs/internal/testing/s3test"
	"mrfs/internal/testing/storetest"
	"mrfs/split"
	"mrfs/store"
)

// A fixture is a new bucket, which the store reaches through a proxy.
type fixture struct {
	storetest.Fixture
	s3     *Store
	bucket *s3test.Bucket
	proxy  *s3test.Proxy
}

func newStore() *Store {
	s := New()
	s.limits.firstWait, s.limits.firstPart = time.Millisecond, 5<<20
	return s
}

func newFixture(t *testing.T, env ...string) fixture {
	f := fixture{s3: newStore(), bucket: s3test.NewBucket(t), proxy: s3test.NewProxy(t)}
	s3test.Setenv(t, f.proxy.URL, env...)
	f.Fixture = storetest.NewFixture(t, f.s3, f.bucket.Root+"/")
	return f
}

func TestSuite(t *testing.T) {
	storetest.Run(t, func() store.Store { return newStore() }, newFixture(t).Dir)
}

func TestConformance(t *testing.T) {
	prefixes := []string{"combine", "fixed", "kv", "whole", "glob"}
	if os.Getenv("MRFS_SLOW_TESTS") != "" {
		prefixes = []string{""}
	}
	conformance.CheckStore(newFixture(t).Fixture, prefixes...)
}

func TestResolve(t *testing.T) {
	for typed, want := range map[string]string{
		"s3://b": "s3://b/", "S3A://b/x/": "s3://b/x", "s3://b/a//x/": "s3://b/a//x", "s3://b/a+b %20": "s3://b/a+b %20",
		"s3:///x": "", "s3://b*/x": "", "s3://id:secret@b/x": "", "s3://id:sec/ret@b/x": "",
	} {
		got, err := New().Resolve(typed)
		if got != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "sec") {
			t.Errorf("%s gives %q, %v", typed, got, err)
		}
	}
}

func (f fixture) paths(glob string) (paths []string) {
	f.Helper()
	plan, err := split.NewPlan(f.s3, []split.Input{{Name: "main", Paths: []split.Path{{Glob: f.Dir + glob}}}})
	f.Must(err)
	for _, loc := range plan.Paths() {
		paths = append(paths, strings.TrimPrefix(loc, f.Dir))
	}
	return paths
}

func TestOddKeysAndFolderMarkers(t *testing.T) {
	f := newFixture(t)
	f.s3.limits.listPage = 2
	keys := []string{"d/ a", "d/%2F", "d/a b", "d/a+b", "d/a=b&c?#", "d/é\t<"}
	for _, key := range keys {
		f.bucket.Put(key, key+"\n")
	}
	for _, marker := range []string{"d/", "d/old_$folder$", "empty/"} {
		f.bucket.Put(marker, "")
	}
	if got := f.paths("d"); !slices.Equal(got, keys) {
		t.Errorf("got %q", got)
	}
	for _, key := range keys {
		f.Holds(key, []byte(key+"\n"))
	}
	if got := f.paths("empty"); len(got) > 0 {
		t.Errorf("an empty folder holds %q", got)
	}
	f.Must(store.RemoveAll(f.s3, f.At("d")))
	f.Fails(storetest.Second(f.s3.Stat(f.At("d"))), fs.ErrNotExist)
	f.Fails(storetest.Second(f.s3.Create(f.At("\xff"))), fs.ErrInvalid, "UTF-8")
}

// flatKeys answers as Amazon documents for keys that the test's servers cannot hold.
func flatKeys(objects map[string]string) s3test.Rule {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if !r.URL.Query().Has("list-type") {
			_, key, _ := strings.Cut(r.URL.Path[1:], "/")
			data, found := objects[key]
			if !found {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(data))
			return
		}
		listed := map[string]string{}
		prefix, delimiter := r.URL.Query().Get("prefix"), r.URL.Query().Get("delimiter")
		for key, data := range objects {
			rest, below := strings.CutPrefix(key, prefix)
			if name, _, deeper := strings.Cut(rest, "/"); below && deeper && delimiter != "" {
				listed[name+"/"] = "<CommonPrefixes><Prefix>" + prefix + name + "/</Prefix></CommonPrefixes>"
			} else if below {
				listed[rest] = fmt.Sprintf(`<Contents><Key>%s</Key><Size>%d</Size><ETag>"1"</ETag></Contents>`, key, len(data))
			}
		}
		_, _ = fmt.Fprint(w, "<ListBucketResult>")
		for _, entry := range listed {
			_, _ = fmt.Fprint(w, entry)
		}
		_, _ = fmt.Fprint(w, "</ListBucketResult>")
	}
}

func TestDoubledSlashesAndSharedNames(t *testing.T) {
	f := newFixture(t)
	f.proxy.Follow(flatKeys(map[string]string{
		"d/a": "1\n", "d//b": "2\n", "d///bb": "3\n", "both/x": "4\n", "both/x/y": "5\n", "marked": "", "marked/z": "6\n",
	}))
	for glob, want := range map[string]string{
		"d": "d/a d//b d///bb", "d/b*": "d///bb d//b", "d//b": "d//b", "d//a": "d/a", "both/*": "both/x/y both/x", "marked": "marked/z", "m*": "marked/z",
	} {
		if got := strings.Join(f.paths(glob), " "); got != want {
			t.Errorf("%s gives %s, want %s", glob, got, want)
		}
	}
}

func TestAGlobListsOnlyItsPrefixes(t *testing.T) {
	f := newFixture(t)
	for _, key := range []string{"logs/2023-12/a.log", "logs/2024-01/a.log", "logs/2024-02/a.log", "logs/2024-02/b.log", "other/x"} {
		f.bucket.Put(key, "x\n")
	}
	f.proxy.Follow(s3test.Alter(func(r *http.Request, reply *httptest.ResponseRecorder) {
		if body := reply.Body.String(); r.URL.Query().Get("max-keys") != "1" && (strings.Contains(body, "2023-12") || strings.Contains(body, "b.log")) {
			t.Errorf("%s listed too much", s3test.Describe(r))
		}
	}))
	if got := f.paths("logs/2024-*/a*"); len(got) != 2 {
		t.Errorf("got %q", got)
	}
}

func TestASplitCostsFewRequests(t *testing.T) {
	f := newFixture(t)
	const size, splits = 256 << 10, 16
	data := bytes.Repeat([]byte("a line of some length\n"), size*splits/22)
	loc := f.Put("a", data)
	plan, err := split.NewPlan(f.s3, []split.Input{{Name: "main", Paths: []split.Path{{Glob: loc}}, MaxSplit: size}})
	f.Must(err)
	var got bytes.Buffer
	for _, s := range plan.Splits() {
		// As on a cluster, no task has the pages of another.
		f.proxy.Follow(nil)
		f.Must(split.NewOpener(newStore(), nil).Write(&got, s))
		if requests := f.proxy.Requests(); len(requests) > 1+3 {
			t.Errorf("%s took %q", s.Name, requests)
		}
	}
	if !bytes.Equal(got.Bytes(), data) {
		t.Error("the splits are not the file")
	}
}

func TestAnOverwrittenInputIsAnError(t *testing.T) {
	ignoreIfMatch := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("ETag", `"another"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("ONE\n"))
	}
	f := newFixture(t)
	plan, err := split.NewPlan(f.s3, []split.Input{{Name: "main", Paths: []split.Path{{Glob: f.bucket.Put("log", "one\n")}}}})
	f.Must(err)
	f.bucket.Put("log", "one\ntwo\n") // which on a disk would be a log that grew
	warm := split.NewOpener(f.s3, nil)
	f.Fails(warm.Check(plan), split.ErrChanged, "replaced")
	f.Fails(warm.CheckSplit(plan.Splits()[0]), split.ErrChanged, "replaced")
	for _, rule := range []s3test.Rule{nil, ignoreIfMatch} {
		f.proxy.Follow(rule)
		f.Fails(split.NewOpener(newStore(), nil).Write(new(bytes.Buffer), plan.Splits()[0]), split.ErrChanged, "replaced")
	}
}

func TestAFileOfSeveralParts(t *testing.T) {
	f := newFixture(t)
	data := storetest.Noise(2*f.s3.limits.firstPart + 1)
	f.Put("a", data)
	f.Holds("a", data)
	f.Fails(store.WriteFile(f.s3, f.At("a"), data[:f.s3.limits.firstPart+1]), fs.ErrExist)
	w, err := f.s3.Upload(f.At("b"))
	f.Must(errors.Join(err, storetest.Second(w.Write(data))))
	w.Abort()
	if left := f.bucket.Uploads(); len(left) > 0 {
		t.Errorf("uploads are left: %q", left)
	}
}

func TestPartsReachPast100GiB(t *testing.T) {
	var total int64
	for earlier := range maxParts {
		total += int64(defaultLimits.partSize(earlier))
	}
	if largest := defaultLimits.partSize(maxParts - 1); total*10>>40 != 24 || largest > 5<<30 {
		t.Errorf("all parts hold %d bytes, and the largest %d", total, largest)
	}
}

func TestALockPassesOnOnlyOnceItsLeaseIsOver(t *testing.T) {
	f := newFixture(t)
	loc := f.At("lock")
	f.s3.limits.renewal = 20 * time.Millisecond
	live, err := f.s3.Lock(loc)
	f.Must(err)
	first, err := f.s3.Stat(loc)
	for now := first; now.SameFile(first); now, err = f.s3.Stat(loc) {
		f.Must(err)
	}
	f.Fails(storetest.Second(newStore().Lock(loc)), store.ErrLocked, "45s")
	f.Must(live.Release())

	frozen, err := newStore().Lock(loc)
	f.Must(err)
	f.proxy.Follow(s3test.Later)
	heir, err := newStore().Lock(loc)
	f.Must(err)
	f.Fails(frozen.Check(), errLockLost)
	f.Fails(frozen.Release(), errLockLost)
	f.Must(errors.Join(heir.Check(), heir.Release()))
}

func TestAServerThatIgnoresConditionsIsRefused(t *testing.T) {
	f := newFixture(t)
	for _, header := range []string{"If-None-Match", "If-Match"} {
		for _, status := range []int{http.StatusOK, http.StatusNotImplemented} {
			f.proxy.Follow(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				switch {
				case r.Header.Get(header) == "":
					server.ServeHTTP(w, r)
				case status != http.StatusOK:
					s3test.Refuse(status, "NotImplemented")(w, r, server)
				default:
					f.bucket.Put(path.Base(r.URL.Path), "written all the same")
				}
			})
			f.Fails(storetest.Second(f.s3.Lock(f.At("lock"))), errors.ErrUnsupported, "conditional writes")
			f.Fails(storetest.Second(f.s3.Stat(f.At("lock"))), fs.ErrNotExist)
		}
	}
}
