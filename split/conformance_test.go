package split_test

import (
	"bytes"
	"testing"

	"mrfs/internal/testing/conformance"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

func TestConformance(t *testing.T) {
	t.Chdir(conformance.DataDir())
	for _, c := range conformance.Cases(t) {
		t.Run(c.Name, func(t *testing.T) {
			c.Check(t, func(key string) ([]conformance.Split, error) {
				in := c.Input(t)
				in.Reader.Key = key
				return readSplits(t, in)
			})
		})
	}
}

func readSplits(t *testing.T, in split.Input) ([]conformance.Split, error) {
	plan, err := split.NewPlan(store.Local{}, []split.Input{in})
	if err != nil {
		return nil, err
	}
	opener := split.NewOpener(store.Local{}, nil)
	var splits []conformance.Split
	for _, s := range plan.Splits() {
		description, err := opener.Measure(s)
		if err != nil {
			return nil, err
		}
		data, err := readEveryWay(t, opener, s)
		if err != nil {
			return nil, err
		}
		splits = append(splits, conformance.Split{Description: description, Data: data})
	}
	return splits, nil
}

// readEveryWay holds each shortcut equal to the renderer.
func readEveryWay(t fataler, opener *split.Opener, s split.Split) ([]byte, error) {
	stream, err := opener.Open(s)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var rendered bytes.Buffer
	if _, err := rendered.ReadFrom(stream); err != nil {
		return nil, err
	}
	same := func(way string, got []byte, err error) {
		if err != nil || !bytes.Equal(got, rendered.Bytes()) {
			t.Fatalf("%s by %s: %q, %v; rendered: %q", s.Name, way, got, err, rendered.Bytes())
		}
	}
	pinned, err := opener.Pin(s)
	var elsewhere bytes.Buffer
	if err == nil {
		err = split.NewOpener(store.Local{}, nil).Write(&elsewhere, pinned)
	}
	same("another opener", elsewhere.Bytes(), err)

	if access, _ := opener.Access(s); access != reader.Decoded {
		layout, err := opener.Layout(s)
		if err != nil {
			same("layout", nil, err)
		}
		if layout == nil && s.Reader.Format == "csv" { // CRLF ends one of its rows
			return rendered.Bytes(), nil
		}
		view, err := layout.Open()
		if err != nil {
			same("view", nil, err)
		}
		defer view.Close()
		viewed := make([]byte, layout.Size)
		_, err = view.ReadAt(viewed, 0)
		same("view", viewed, err)
	}
	return rendered.Bytes(), nil
}
