package outputs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"mrfs/internal/output/spool"
	"mrfs/outputs"
	"mrfs/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ctx   = context.Background()
	local = spool.Unsynced{Store: store.Local{}}
)

// files are contents by path. A .gz file's are decompressed, and the manifest's left out.
type files map[string]string

// marked adds a commit's own files to each directory.
func (f files) marked(dirs ...string) files {
	all := files{}
	for _, dir := range dirs {
		all[path.Join(dir, "_SUCCESS")], all[path.Join(dir, ".manifest.json")] = "", ""
	}
	return all.and(f)
}

func (f files) and(more files) files {
	all := files{}
	maps.Copy(all, f)
	maps.Copy(all, more)
	return all
}

// published leaves out what jobs keep for themselves.
func (f files) published() files {
	shown := f.and(nil)
	maps.DeleteFunc(shown, func(name, _ string) bool {
		return strings.Contains("/"+name, "/_temporary/") || strings.HasPrefix(path.Base(name), ".mrfs-")
	})
	return shown
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

func read(t testing.TB, root string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(root, name))
		if strings.HasSuffix(name, ".gz") && err == nil {
			var r io.Reader
			if r, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
				data, err = io.ReadAll(r)
			}
		}
		if found[name] = string(data); e.Name() == ".manifest.json" {
			found[name] = ""
		}
		return err
	}))
	return found
}

func wantFiles(t testing.TB, root string, want files) {
	t.Helper()
	if diff := cmp.Diff(want, read(t, root)); diff != "" {
		t.Fatalf("the files differ (-want +got):\n%s", diff)
	}
}

// plant makes files, none of them compressed.
func plant(t testing.TB, root string, all files) {
	t.Helper()
	for name, data := range all {
		must(t, os.MkdirAll(filepath.Join(root, path.Dir(name)), 0o777))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(data), 0o666))
	}
}

func manifestSizes(t testing.TB, dir string) map[string]int64 {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, ".manifest.json"))
	must(t, err)
	var manifest struct {
		Files []struct {
			Path string
			Size int64
		}
	}
	must(t, json.Unmarshal(data, &manifest))
	sizes := map[string]int64{}
	for _, f := range manifest.Files {
		sizes[f.Path] = f.Size
	}
	return sizes
}

// open starts a job whose outputs' directories lie in root.
func open(t testing.TB, root string, cfg outputs.Config, outs ...outputs.Output) *outputs.Job {
	t.Helper()
	job, err := tryOpen(root, cfg, outs...)
	must(t, err)
	t.Cleanup(func() { _ = job.Abort() })
	return job
}

func tryOpen(root string, cfg outputs.Config, outs ...outputs.Output) (*outputs.Job, error) {
	if cfg.Store == nil {
		cfg.Store = local
	}
	for _, o := range outs {
		if o.Dir = filepath.Join(root, o.Dir); o.Name == "" {
			o.Name = "main"
		}
		cfg.Outputs = append(cfg.Outputs, o)
	}
	return outputs.Open(cfg)
}

func create(dir *outputs.Node, name, data string) (*outputs.Node, error) {
	file, h, err := dir.Create(ctx, name, 0o644)
	if err != nil {
		return nil, err
	}
	_, _ = h.WriteAt([]byte(data), 0) // as many tools do; the job must know by itself
	_ = h.Close()
	return file, nil
}

func write(t testing.TB, dir *outputs.Node, name, data string) *outputs.Node {
	t.Helper()
	file, err := create(dir, name, data)
	must(t, err)
	return file
}

func commit(job *outputs.Job) error {
	_, err := job.Commit(ctx, outputs.Provenance{})
	return err
}
