// Package mapdir is the shuffle as a mount has it: a directory of map files that
// is sealed, sorted once, and then read by partition.
package mapdir

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"mrfs/internal/base/warning"
	"mrfs/internal/mapreduce/shell"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/output/spool"
	"mrfs/outputs"
	"mrfs/store"
)

// A Dir is safe for concurrent use.
type Dir struct {
	options shuffle.Options
	scratch *spool.Dir
	warn    func(string)
	// The map files are an output of their own, whose commit is the seal.
	files *outputs.Job

	sealing sync.Mutex
	sealed  bool

	ctx    context.Context
	cancel func()
	sorted func() (shuffle.Sorted, error)
}

// New makes an empty Dir under tmp. It passes warnings to warn.
func New(options shuffle.Options, tmp string, warn func(string)) (*Dir, error) {
	scratch, err := spool.NewDir(tmp)
	if err != nil {
		return nil, err
	}
	d := &Dir{options: options, scratch: scratch, warn: warn}
	d.files, err = outputs.Open(outputs.Config{
		Store: spool.Unsynced{Store: store.Local{}}, Outputs: []outputs.Output{{Name: "map", Dir: d.mapPath()}}, NUL: options.NUL,
	})
	if err != nil {
		return nil, cmp.Or(err, scratch.Remove())
	}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	d.sorted = sync.OnceValues(d.sort)
	return d, nil
}

func (d *Dir) mapPath() string { return filepath.Join(d.scratch.Path, "map") }

// Close removes all its files.
func (d *Dir) Close() {
	d.cancel()
	_ = d.files.Abort()
	_ = d.scratch.Remove()
}

// MapFiles is the job that takes the map files.
func (d *Dir) MapFiles() *outputs.Job { return d.files }

// Partitions is their number.
func (d *Dir) Partitions() int { return d.options.Partitions() }

// Seal waits until no map file is open for writing, and refuses later changes.
// If ctx ends first, nothing is sealed.
func (d *Dir) Seal(ctx context.Context) error {
	for {
		if err := d.files.WaitForWriters(ctx); err != nil {
			return ctx.Err()
		}
		if err := d.trySeal(); !errors.Is(err, syscall.EBUSY) {
			return err
		}
	}
}

func (d *Dir) trySeal() error {
	d.sealing.Lock()
	defer d.sealing.Unlock()
	if d.sealed {
		return nil
	}
	_, err := d.files.Commit(d.ctx, outputs.Provenance{})
	d.sealed = err == nil
	return err
}

// Sealed reports whether Seal has succeeded.
func (d *Dir) Sealed() bool {
	d.sealing.Lock()
	defer d.sealing.Unlock()
	return d.sealed
}

func (d *Dir) sort() (shuffle.Sorted, error) {
	var paths []string
	manifest := filepath.Join(d.mapPath(), ".manifest.json")
	err := filepath.WalkDir(d.mapPath(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != manifest {
			paths = append(paths, path)
		}
		return err
	})
	if err := cmp.Or(d.scratch.Check(), err); err != nil {
		return shuffle.Sorted{}, err
	}
	var combine shuffle.CombineFunc
	if d.options.Combiner != "" {
		combine = d.combine
	}
	sorted, err := shuffle.SortFiles(d.ctx, d.options, d.scratch.Path, paths, runtime.GOMAXPROCS(0), combine, d.scratch.Path)
	var warned warning.Set
	for _, message := range sorted.Warnings {
		if warned.Add(message) {
			d.warn(message)
		}
	}
	return sorted, err
}

// combine may fork in the mount's server, as the child touches no file of the
// mount before its exec.
func (d *Dir) combine(in io.Reader, out io.Writer) error {
	var stderr lastLine
	err := shell.Command{
		Script: d.options.Combiner, Env: shell.Environ(), Stdout: out, Stderr: &stderr, Warn: d.warn,
		Feed: func(stdin *shell.Stdin) error {
			_, err := io.Copy(stdin, in)
			return err
		},
	}.Run(d.ctx)
	if err != nil {
		return fmt.Errorf("the combiner: %w; its stderr ends %q", err, stderr)
	}
	return nil
}

type lastLine []byte

func (l *lastLine) Write(p []byte) (int, error) {
	const most = 200
	text := bytes.TrimRight(p, "\n")
	if text = text[bytes.LastIndexByte(text, '\n')+1:]; len(text) > 0 {
		*l = append((*l)[:0], text[:min(len(text), most)]...)
	}
	return len(p), nil
}

// Partition streams one partition of a sealed Dir, as often as it is called.
func (d *Dir) Partition(i int) (io.ReadCloser, error) {
	sorted, err := d.sorted()
	if err != nil {
		return nil, err
	}
	options := d.options
	options.Plan = sorted.Plan
	r, w := io.Pipe()
	go func() {
		_, err := shuffle.Merge(d.ctx, w, options, i, sorted.Files, d.options.Share(d.Partitions()), d.scratch.Path)
		_ = w.CloseWithError(err)
	}()
	return r, nil
}
