package shuffle

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/base/warning"
	"mrfs/internal/cli/printable"
)

// Sorted is a finished map side.
type Sorted struct {
	Files    []File
	Plan     *Plan
	Warnings []string
}

// SortFiles is the map side for records that already lie in local files, in map
// order. So many workers take an equal range of all the bytes each, however they
// are spread over the files, and leave their map files in dir. Rows cannot be found
// from the middle of a file, so there a worker takes the files that start in its range.
//
// Errors name a file by its path below root.
func SortFiles(ctx context.Context, o Options, root string, paths []string, workers int, combine CombineFunc, dir string) (Sorted, error) {
	sizes, total := make([]int64, len(paths)), int64(0)
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return Sorted{}, err
		}
		sizes[i] = info.Size()
		total += sizes[i]
	}
	n := min(int64(workers), total/minShare+1)
	files, mappers := make([]File, n), make([]*Mapper, n)
	group, working := errgroup.WithContext(ctx)
	for w := range n {
		name := filepath.Join(dir, fmt.Sprint("sorted-", w))
		files[w] = LocalFile(name)
		group.Go(func() error {
			out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
			if err != nil {
				return err
			}
			defer out.Close()
			m, err := NewMapper(out, o, o.Share(int(n)), combine)
			if err != nil {
				return err
			}
			defer m.Abort()
			mappers[w] = m
			from, to, buf := total*w/n, total*(w+1)/n, make([]byte, ioSize)
			for i, size := range sizes {
				m.writer = printable.String(strings.TrimPrefix(paths[i], root+"/"))
				warned := len(m.layout.notes.Warnings)
				switch {
				case !o.ByColumns() && max(from, 0) < min(to, size):
					err = m.readRange(working, paths[i], from, min(to, size), buf)
				case o.ByColumns() && from <= 0 && 0 < to:
					err = m.readRange(working, paths[i], 0, size, buf)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", m.writer, err)
				}
				for i, message := range m.layout.notes.Warnings[warned:] {
					m.layout.notes.Warnings[warned+i] = warning.Within(m.writer, "offset 0", "file", message)
				}
				from, to = from-size, to-size
			}
			if err := m.Close(); err != nil {
				return err
			}
			return out.Close()
		})
	}
	if err := group.Wait(); err != nil {
		return Sorted{}, err
	}
	return surveyMappers(ctx, o, mappers, files, dir)
}

func surveyMappers(ctx context.Context, o Options, mappers []*Mapper, files []File, tmp string) (sorted Sorted, err error) {
	var survey Survey
	for _, m := range mappers {
		notes := m.Notes()
		if err := survey.Add(notes, m.headers.Writer); err != nil {
			return Sorted{}, err
		}
		sorted.Warnings = append(sorted.Warnings, notes.Warnings...)
	}
	if message := survey.Warning(o); message != "" {
		sorted.Warnings = append(sorted.Warnings, message)
	}
	sorted.Files = files
	sorted.Plan, err = survey.Plan(ctx, o, files, o.Share(1), tmp)
	return sorted, err
}

// readRange takes the records that start in a range of a file.
func (m *Mapper) readRange(ctx context.Context, path string, from, to int64, buf []byte) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if from, err = recordStart(f, from, m.layout.terminator); err != nil {
		return err
	}
	if to, err = recordStart(f, to, m.layout.terminator); err != nil {
		return err
	}
	for from < to {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := f.ReadAt(buf[:min(int64(len(buf)), to-from)], from)
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		if _, err := m.Write(buf[:n]); err != nil {
			return err
		}
		from += int64(n)
	}
	return m.EndRecord()
}

// recordStart returns the first start of a record from offset on, or the file's end.
func recordStart(f *os.File, offset int64, terminator byte) (int64, error) {
	if offset <= 0 {
		return 0, nil
	}
	offset--
	for r := bufio.NewReader(io.NewSectionReader(f, offset, 1<<62)); ; {
		skipped, err := r.ReadSlice(terminator)
		offset += int64(len(skipped))
		if err == nil || errors.Is(err, io.EOF) {
			return offset, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
	}
}
