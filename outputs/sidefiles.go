package outputs

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mrfs/internal/output/spool"
	"mrfs/store"
)

// OutDir returns a local directory with one subdirectory for each output. Commit
// takes a file NAME/BASE from it as BASE-TASK in that output.
func (a *Attempt) OutDir() (path string, err error) {
	if a.outDir != nil {
		return a.outDir.Path, nil
	}
	if a.outDir, err = spool.NewDir(a.tmp); err != nil {
		return "", err
	}
	for _, f := range a.formats {
		if err := a.makeOutDir(f); err != nil {
			return "", err
		}
	}
	return a.outDir.Path, nil
}

// makeOutDir puts a local, plain output's files on its own file system, so that
// they are renamed and never copied.
func (a *Attempt) makeOutDir(f *format) error {
	name := filepath.Join(a.outDir.Path, f.Name)
	if !inPlace(f) {
		return os.Mkdir(name, 0o777)
	}
	if _, err := a.stage(f); err != nil {
		return err
	}
	return cmp.Or(a.st.mkdir(a.inPlaceDir(f)), os.Symlink(a.inPlaceDir(f), name))
}

func (a *Attempt) inPlaceDir(f *format) string { return store.Join(a.stages[f.Dir].dir, "out-"+f.Name) }

// A sideFile is one that the task wrote in its OutDir.
type sideFile struct {
	format      *format
	file, local string
	size        int64
}

func (a *Attempt) sideFiles() (files []sideFile, err error) {
	if a.outDir == nil {
		return nil, nil
	}
	entries, err := os.ReadDir(a.outDir.Path)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		f, root := a.format(e.Name()), filepath.Join(a.outDir.Path, e.Name())
		if f == nil {
			return nil, fmt.Errorf("the task wrote $MRFS_OUT/%s, but no output has that name; add it with -o NAME=DIR", e.Name())
		}
		if inPlace(f) && e.Type() == fs.ModeSymlink {
			root = a.inPlaceDir(f)
		}
		spool.OpenUp(root)
		before := len(files)
		err := filepath.WalkDir(root, func(local string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return err
			}
			if !e.Type().IsRegular() || local == root {
				return fmt.Errorf("$MRFS_OUT/%s%s: an output holds only files and directories", f.Name, local[len(root):])
			}
			info, err := e.Info()
			if err == nil {
				files = append(files, sideFile{f, a.unique(f, local[len(root)+1:]+"-"+a.task), local, info.Size()})
			}
			return err
		})
		if err == nil && len(files) > before {
			err = f.Wrap(checkNotFull(root))
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// stageSideFiles takes them a sink at a time, so that few are open at once.
func (a *Attempt) stageSideFiles(ctx context.Context) (pieces []*piece, err error) {
	files, err := a.sideFiles()
	if err != nil {
		return nil, err
	}
	groups := map[sinkKey][]sideFile{}
	for _, file := range files {
		key := keyFor(file.format, file.file)
		groups[key] = append(groups[key], file)
	}
	for _, first := range files {
		key := keyFor(first.format, first.file)
		group := groups[key]
		delete(groups, key)
		if len(group) == 1 && a.sinks[key] == nil && inPlace(first.format) && store.Within(first.local, a.inPlaceDir(first.format)) {
			pieces = append(pieces, &piece{Output: first.format.Name, Path: first.file, At: first.local, Size: first.size})
			continue
		}
		for _, file := range group {
			if err := a.pourSideFile(ctx, file); err != nil {
				return nil, wrapFile(file.format, file.file, err)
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
	w, err := a.writer(file.format, file.file)
	if err != nil {
		return err
	}
	return pour(ctx, w, r, file.size)
}
