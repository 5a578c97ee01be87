package split_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

type member struct{ name, data string }

func tarOf(t fataler, members ...member) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		must(t, w.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.data))}))
		_, err := io.WriteString(w, m.data)
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func zipOf(t fataler, header zip.FileHeader, members ...member) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		header := header
		header.Name = m.name
		f, err := w.CreateHeader(&header)
		must(t, err)
		_, err = io.WriteString(f, m.data)
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

var packers = map[string]func(fataler, ...member) string{
	"a.tar":        tarOf,
	"a.TAR.GZ":     func(t fataler, m ...member) string { return compress(t, "gzip", tarOf(t, m...)) },
	"a.tbz2":       func(t fataler, m ...member) string { return compress(t, "bzip2", tarOf(t, m...)) },
	"stored.zip":   func(t fataler, m ...member) string { return zipOf(t, zip.FileHeader{}, m...) },
	"deflated.zip": func(t fataler, m ...member) string { return zipOf(t, zip.FileHeader{Method: zip.Deflate}, m...) },
}

func TestArchivesGiveEveryRecordOnce(t *testing.T) {
	for name, pack := range packers {
		path := filepath.Join(t.TempDir(), name)
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			var members []member
			var want string
			for _, lines := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[a-c]{0,9}\n`), 0, 6), 1, 4).Draw(t, "members") {
				// Names may repeat, as after tar --append.
				m := member{rapid.SampledFrom([]string{"z", "./d/y", "x.gz"}).Draw(t, "name"), strings.Join(lines, "")}
				if want += m.data; m.name == "x.gz" {
					m.data = compress(t, "gzip", m.data)
				}
				members = append(members, m)
			}
			in := split.Input{Combine: rapid.Bool().Draw(t, "combine")}
			splits, err := readAll(t, in, rapid.Int64Range(3, 60).Draw(t, "size"), writeFile(t, path, pack(t, members...)))
			torn := func(s string) bool { return s != "" && !strings.HasSuffix(s, "\n") }
			if got := strings.Join(splits, ""); err != nil || got != want || slices.ContainsFunc(splits, torn) {
				t.Fatalf("got %q, %v; want %q", splits, err, want)
			}
		}))
	}
}

func TestWhichMembersAreRead(t *testing.T) {
	members := []member{{"README", "r\n"}, {"d/x.csv", "x\n"}, {"d/e/y.csv", "y\n"}, {"../../up", "u\n"}, {"__MACOSX/d/x.csv", "m\n"}, {".git/HEAD", "g\n"}, {"d/_SUCCESS", ""}}
	for name, pack := range packers {
		path := writeFile(t, filepath.Join(t.TempDir(), name), pack(t, members...))
		for _, c := range []struct {
			in         split.Input
			path, want string
		}{
			{split.Input{}, "", "README d/x.csv d/e/y.csv up"},
			{split.Input{Members: "*.csv"}, "", "d/x.csv d/e/y.csv"},
			{split.Input{Members: "d/*.csv"}, "", "d/x.csv"},
			{split.Input{Members: "d/e/"}, "", "d/e/y.csv"},
			{split.Input{Exclude: "csv$"}, "", "README up"},
			{split.Input{}, "!/d/x.csv", "d/x.csv"},
			{split.Input{Members: "up", Reader: reader.Options{Format: "whole"}}, "", "up"},
			{split.Input{Reader: reader.Options{Format: "whole"}}, "", path},
		} {
			plan, err := newPlan(c.in, path+c.path)
			must(t, err)
			var got []string
			for _, f := range plan.Inputs[0].Files {
				got = append(got, strings.TrimPrefix(f.Path, path+"!/"))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%s%s, members %q: got %q, want %s", name, c.path, c.in.Members, got, c.want)
			}
		}
	}
}

func TestADirectoryNamedLikeAnArchiveIsADirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "d.zip!")
	must(t, os.Mkdir(dir, 0o777))
	splits, err := readAll(t, split.Input{}, 9, writeFile(t, filepath.Join(dir, "k"), "a\n"))
	if got := strings.Join(splits, ""); err != nil || got != "a\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAMembersOwnNameChoosesItsFormat(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "a.tar"), tarOf(t, member{"README", "\"a\nb\n"}, member{"x.csv", "\"a\nb\"\n"}, member{"y.fa", ">a\nC\n"}))
	splits, err := readAll(t, split.Input{Reader: reader.Options{Terminator: "|"}}, 2, path)
	if got := strings.Join(splits, ""); err != nil || got != "\"a|b|\"a\nb\"|>a\nC|" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAZipMemberThatCameFromAPipeIsRead(t *testing.T) {
	for mode, want := range map[os.FileMode]string{os.ModeNamedPipe: "a\n", os.ModeSymlink: ""} {
		var header zip.FileHeader
		header.SetMode(mode | 0o600)
		splits, err := readAll(t, split.Input{}, 100, writeFile(t, filepath.Join(t.TempDir(), "a.zip"), zipOf(t, header, member{"-", "a\n"})))
		if got := strings.Join(splits, ""); err != nil || got != want {
			t.Errorf("mode %v: got %q, %v", mode, got, err)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	x := member{"x", strings.Repeat("line\n", 3000)}
	whole, stored := tarOf(t, x, x), zipOf(t, zip.FileHeader{}, x)
	var sparse bytes.Buffer
	w := tar.NewWriter(&sparse)
	must(t, w.WriteHeader(&tar.Header{Name: "x", PAXRecords: map[string]string{"GNU_sparse.major": "9"}}))
	must(t, w.Close())
	for _, c := range []struct{ name, data, members, want string }{
		{"in a member.tar", whole[:1000], "", "truncated"},
		{"between members.tar", whole[:len(whole)-1024], "", "truncated"},
		{"between members.tgz", compress(t, "gzip", whole[:len(whole)-1024]), "", "truncated"},
		{"cut.tgz", compress(t, "gzip", whole)[:100], "", "truncated gzip"},
		{"joined.tar", whole + whole, "", "more data follows"},
		{"text.tar", x.data, "", "no tar header"},
		{"sparse.tar", strings.Replace(sparse.String(), "GNU_", "GNU.", 1), "", "x: this member is a sparse file"},
		{"nested.tar", tarOf(t, member{"b.zip", stored}), "", "b.zip is an archive inside an archive"},
		{"cut.zip", stored[:len(stored)-30], "", "truncated"},
		{"damaged.zip", strings.Replace(stored, "line\nline\n", "line\nlime\n", 1), "", "checksum is wrong"},
		{"locked.zip", zipOf(t, zip.FileHeader{Flags: 1}, x), "", "x: this member is encrypted"},
		{"other.zip", stored, "*.csv", "*.csv matches no visible member"},
	} {
		_, err := readAll(t, split.Input{Members: c.members}, 6000, writeFile(t, filepath.Join(t.TempDir(), c.name), c.data))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestATarCutAnywhereIsAnError(t *testing.T) {
	// A long name, or one that is not ASCII, takes a header of its own before the member's.
	whole := tarOf(t, member{"é", "a\n"}, member{strings.Repeat("x", 200), string(make([]byte, 1024))}, member{"é", "b\n"})
	path := filepath.Join(t.TempDir(), "a.tar")
	for length := 0; length <= len(whole)-1024; length += 256 {
		if _, err := newPlan(split.Input{}, writeFile(t, path, whole[:length])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("cut at %d: got %v", length, err)
		}
	}
}

func TestAnArchivesBytesCountBeforeItsName(t *testing.T) {
	dir, plain := t.TempDir(), tarOf(t, member{"x", "a\n"})
	for _, c := range []struct{ name, data, members string }{
		{"decoded.tar.gz", plain, ""},
		{"compressed.tar", compress(t, "gzip", plain), ""},
		{"download", compress(t, "bzip2", plain), "*"},
		{"a.tzst", compress(t, "zstd", plain), ""},
		{"zip.tar", zipOf(t, zip.FileHeader{}, member{"x", "a\n"}), ""},
	} {
		if got, err := readAll(t, split.Input{Members: c.members}, 0, writeFile(t, filepath.Join(dir, c.name), c.data)); err != nil || !slices.Equal(got, []string{"a\n"}) {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
	if got, err := readAll(t, split.Input{}, 0, dir+"/zip.tar!/x,"+dir+"/a.tzst!/x"); err != nil || len(got) != 2 {
		t.Errorf("a list of members: got %q, %v", got, err)
	}
}

func TestAChangedArchiveIsAnError(t *testing.T) {
	for name, pack := range packers {
		path := writeFile(t, filepath.Join(t.TempDir(), name), pack(t, member{"x", "a\n"}))
		plan, err := newPlan(split.Input{}, path)
		must(t, err)
		must(t, os.Truncate(path, 10))
		opener := split.NewOpener(store.Local{}, nil)
		for _, err := range []error{opener.Check(plan), opener.Write(io.Discard, plan.Splits()[0])} {
			if !errors.Is(err, split.ErrChanged) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestACompressedTarIsDecodedOnceForEachWorker(t *testing.T) {
	const workers = 3
	var members []member
	for i := range 150 { // several times what is kept of decoded blocks
		members = append(members, member{fmt.Sprint(i), strings.Repeat(fmt.Sprintf("%1023d\n", i), 1+i%3*700)})
	}
	path := writeFile(t, filepath.Join(t.TempDir(), "a.tar.snappy"), compress(t, "snappy", tarOf(t, members...)))
	plan, err := newPlan(split.Input{}, path)
	must(t, err)
	st := meteredStore{read: new(atomic.Int64)}
	opener := split.NewOpener(st, nil)
	for batch := range slices.Chunk(plan.Splits(), workers) {
		for _, s := range slices.Backward(batch) {
			var got strings.Builder
			must(t, opener.Write(&got, s))
			if got.String() != members[s.Index].data {
				t.Fatalf("member %d is wrong", s.Index)
			}
		}
	}
	if size := plan.Inputs[0].Files[0].Stored().Size; st.read.Load() > workers*size+1<<20 { // the snapshot's samples are the rest
		t.Errorf("%d bytes were read of an archive of %d", st.read.Load(), size)
	}
}
