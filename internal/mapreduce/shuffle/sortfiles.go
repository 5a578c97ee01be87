package shuffle

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// SortFiles is the map side for records that already lie in local files, in map
// order. So many workers take an equal range of all the bytes each, however they
// are spread over the files, and leave their map files in dir.
func SortFiles(ctx context.Context, o Options, paths []string, workers int, combine CombineFunc, dir string) ([]File, error) {
	sizes, total := make([]int64, len(paths)), int64(0)
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		sizes[i] = info.Size()
		total += sizes[i]
	}
	n := min(int64(workers), total/minShare+1)
	files := make([]File, n)
	group, ctx := errgroup.WithContext(ctx)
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
			from, to, buf := total*w/n, total*(w+1)/n, make([]byte, ioSize)
			for i, size := range sizes {
				if max(from, 0) < min(to, size) {
					if err := m.readRange(ctx, paths[i], from, min(to, size), buf); err != nil {
						return err
					}
				}
				from, to = from-size, to-size
			}
			if err := m.Close(); err != nil {
				return err
			}
			return out.Close()
		})
	}
	return files, group.Wait()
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
