package outputs

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

// OutDir returns a local directory with one subdirectory for each output. Commit
// takes a file NAME/BASE from it as BASE-TASK in that output. A suffix moves behind TASK.
func (a *Attempt) OutDir() (path string, err error) {
	if a.outDir != nil {
		return a.outDir.Path, nil
	}
	if a.outDir, err = spool.NewDir(a.tmp); err != nil {
		return "", err
	}
	for _, o := range a.tasks.outputs {
		if err := a.makeOutDir(o); err != nil {
			return "", err
		}
	}
	return a.outDir.Path, nil
}

// makeOutDir puts a local, plain output's files on its own file system, so that
// they are renamed and never copied.
func (a *Attempt) makeOutDir(o *encode.Output) error {
	name := filepath.Join(a.outDir.Path, o.Name)
	if !commit.InPlace(store.TraitsOf(a.st, o.Dir), o) {
		return os.Mkdir(name, 0o777)
	}
	stage, err := a.stored.Stage(o.Dir)
	if err == nil {
		a.inPlace[o.Name], err = stage.LocalDir("out-" + o.Name)
	}
	if err != nil {
		return o.Wrap(err)
	}
	return os.Symlink(a.inPlace[o.Name], name)
}

// A sideFile is one that the task wrote in its OutDir.
type sideFile struct {
	output      *encode.Output
	file, local string
	suffix      string // which ends file
	size        int64
	inPlace     bool
}

func (a *Attempt) sideFiles() (files []sideFile, err error) {
	entries, err := os.ReadDir(a.outDir.Path)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		o, root := a.tasks.output(e.Name()), filepath.Join(a.outDir.Path, e.Name())
		if o == nil {
			return nil, fmt.Errorf("the task wrote $MRFS_OUT/%s, but no output has that name; add it with -o NAME=DIR", e.Name())
		}
		linked := a.inPlace[o.Name] != "" && e.Type() == fs.ModeSymlink
		if linked {
			root = a.inPlace[o.Name]
		}
		spool.OpenUp(root)
		before := len(files)
		err := filepath.WalkDir(root, func(local string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return err
			}
			if !e.Type().IsRegular() || local == root {
				return fmt.Errorf("$MRFS_OUT/%s%s: an output holds only files and directories", o.Name, local[len(root):])
			}
			file, err := a.sideFile(o, local[len(root)+1:], local)
			file.inPlace = linked
			files = append(files, file)
			return err
		})
		if err == nil {
			err = o.Wrap(spool.CheckNotFull(root, len(files) > before))
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (a *Attempt) sideFile(o *encode.Output, base, local string) (sideFile, error) {
	info, err := os.Lstat(local)
	if err != nil {
		return sideFile{}, err
	}
	suffix, err := o.SuffixOfFile(base, local)
	name := a.unique(o, strings.TrimSuffix(base, suffix)+"-"+a.task) + suffix
	return sideFile{output: o, file: name, local: local, suffix: suffix, size: info.Size()}, err
}

// stageSideFiles takes them a sink at a time, so that few are open at once.
func (a *Attempt) stageSideFiles(ctx context.Context) (pieces []*commit.Piece, err error) {
	if a.outDir == nil {
		return nil, nil
	}
	files, err := a.sideFiles()
	if err := cmp.Or(a.outDir.Check(), err); err != nil {
		return nil, err
	}
	groups := map[sinkKey][]sideFile{}
	for _, file := range files {
		key := keyFor(file.output, file.file)
		groups[key] = append(groups[key], file)
	}
	for _, first := range files {
		key := keyFor(first.output, first.file)
		group := groups[key]
		delete(groups, key)
		if len(group) == 1 && a.sinks[key] == nil && first.inPlace {
			pieces = append(pieces, &commit.Piece{Output: first.output.Name, Path: first.file, At: first.local, Size: first.size})
			continue
		}
		for _, file := range group {
			if err := a.pourSideFile(ctx, file); err != nil {
				return nil, wrapFile(file.output, file.file, err)
			}
		}
		staged, err := a.endSink(ctx, key, nil)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, staged...)
	}
	return pieces, nil
}

func (a *Attempt) pourSideFile(ctx context.Context, file sideFile) error {
	r, err := os.Open(file.local)
	if err != nil {
		return err
	}
	defer r.Close()
	w, err := a.writer(file.output, encode.Writer{Origin: Origin{Warn: a.Origin.Warn}, File: file.file, Suffix: file.suffix})
	if err != nil {
		return err
	}
	return commit.Pour(ctx, w, r, file.size)
}
