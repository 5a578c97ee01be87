package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/smithy-go"

	"mrfs/internal/testing/s3test"
	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

// everyThird applies a rule to the first request, the fourth and so on.
func everyThird(rule s3test.Rule) s3test.Rule {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if count.Add(1)%3 == 1 {
			rule(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

func TestPassingFaultsAreRiddenOut(t *testing.T) {
	silence := func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		_, _ = io.Copy(io.Discard, r.Body) // Only at a body's end does net/http see that the client has left.
		select {
		case <-r.Context().Done():
		case <-time.After(10 * time.Second):
		}
	}
	for name, rule := range map[string]s3test.Rule{
		"throttled": s3test.Refuse(503, "SlowDown"), "too many": s3test.Refuse(429, "TooManyRequests"), "broken": s3test.Refuse(500, "InternalError"),
		"lost reply": s3test.LoseReply, "silent": silence,
		"cut short": s3test.Alter(func(_ *http.Request, reply *httptest.ResponseRecorder) { reply.Body.Truncate(reply.Body.Len() / 2) }),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.s3.limits.hurry = time.Minute
			if name == "silent" {
				f.s3.limits.stall = 300 * time.Millisecond
			}
			f.proxy.Follow(everyThird(rule))
			lock, err := f.s3.Lock(f.At("lock"))
			f.Must(err)
			data := storetest.Noise(300_000)
			f.Put("a", data)
			f.Holds("a", data)
			storetest.CheckRead(t, f.Open(f.At("a")), data, 0, len(data))
			w, err := f.s3.Upload(f.At("b"))
			f.Must(errors.Join(err, storetest.Second(w.Write(data)), w.Finish()))
			f.Must(errors.Join(f.s3.Complete(w.Upload(), false), lock.Release()))
			f.Holds("b", data)
			if entries, err := f.s3.List(f.Dir); len(entries) != 2 || err != nil {
				t.Errorf("the bucket holds %v, %v", entries, err)
			}
			if left := f.bucket.Uploads(); len(left) > 0 && !w.Upload().Strays {
				t.Errorf("nothing tells of the uploads to %q", left)
			}
		})
	}
}

func TestABrokenReadGoesOnFromWhereItBroke(t *testing.T) {
	f := newFixture(t)
	data := storetest.Noise(250_000)
	f.Put("a", data)
	f.proxy.Follow(s3test.Alter(func(_ *http.Request, reply *httptest.ResponseRecorder) {
		reply.Body.Truncate(min(reply.Body.Len(), 100_000))
	}))
	storetest.CheckRead(t, f.Open(f.At("a")), data, 0, len(data))
	if requests := f.proxy.Requests(); len(requests) != 4 || !strings.HasSuffix(requests[3], "bytes=200000-249999") {
		t.Errorf("it took %q", requests)
	}
}

func TestEachRefusalNamesItsCauseAndFix(t *testing.T) {
	moved := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
		s3test.Refuse(301, "PermanentRedirect")(w, r, server)
	}
	archived := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet {
			s3test.Refuse(403, "InvalidObjectState")(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
	quoting := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusConflict)
		_, _ = fmt.Fprintf(w, "<Error><Code>Odd</Code><Message>about\n%s</Message></Error>", r.Header.Get("X-Amz-Security-Token"))
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	profile := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(profile, []byte("[default]\ncredential_process = echo top-secret\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	noKeys := []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}
	for _, c := range []struct {
		name, loc string
		env       []string
		rule      s3test.Rule
		words     []string
	}{
		{name: "no credentials", env: noKeys, words: []string{"no AWS credentials", "--anonymous"}},
		{name: "no profile", env: []string{"AWS_PROFILE=nope"}, words: []string{"nope", "check AWS_PROFILE"}},
		{name: "bad process", env: append(noKeys, "AWS_CONFIG_FILE="+profile), words: []string{"credential_process"}},
		{name: "wrong key", env: []string{"AWS_ACCESS_KEY_ID=nope"}, words: []string{"access key", "AWS_ACCESS_KEY_ID"}},
		{name: "wrong secret", env: []string{"AWS_SECRET_ACCESS_KEY=top-secret"}, words: []string{"secret key is wrong"}},
		{name: "no bucket", loc: "s3://no-such-bucket/a", words: []string{"no such bucket", "create it"}},
		{name: "wrong region", rule: moved, words: []string{"not us-east-1", "AWS_REGION=eu-west-3"}},
		{name: "denied", rule: s3test.Refuse(403, "AccessDenied"), words: []string{"access denied", "policy"}},
		{name: "archived", rule: archived, words: []string{"archived", "restore"}},
		{name: "expired", rule: s3test.Refuse(400, "ExpiredToken"), words: []string{"expired", "new ones"}},
		{name: "quoted", env: []string{"AWS_SESSION_TOKEN=top-secret"}, rule: quoting, words: []string{"409 Odd: about [secret]"}},
		{name: "down", rule: s3test.Refuse(503, "SlowDown"), words: []string{"503", "gave up"}},
		{name: "no URL", env: []string{"AWS_ENDPOINT_URL=" + closed.Listener.Addr().String()}, words: []string{"AWS_ENDPOINT_URL=https://"}},
		{name: "no server", env: []string{"AWS_ENDPOINT_URL=" + closed.URL}, words: []string{"connection refused", "AWS_ENDPOINT_URL"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.env...)
			f.s3.limits.patience, f.s3.limits.hurry = 20*time.Millisecond, 20*time.Millisecond
			loc := f.bucket.Put("a", "x")
			if c.loc != "" {
				loc = c.loc
			}
			f.proxy.Follow(c.rule)
			_, err := f.s3.Stat(loc)
			if err == nil {
				_, err = store.ReadFile(f.s3, loc)
			}
			if err == nil || strings.Contains(err.Error(), "top-secret") || errors.Is(err, fs.ErrNotExist) {
				t.Fatalf("got %v", err)
			}
			f.Fails(err, err, append(c.words, loc)...)
		})
	}
}

// signedBy lets through what is signed with the word, and answers the rest by the rule.
func signedBy(word string, otherwise s3test.Rule) s3test.Rule {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !strings.Contains(r.Header.Get("Authorization"), word) {
			otherwise(w, r, server)
		}
	}
}

func TestExpiredCredentialsAreReadAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	f := newFixture(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SHARED_CREDENTIALS_FILE="+file)
	f.s3.limits.hurry = time.Minute
	for _, key := range []string{"first", "second"} {
		f.Must(os.WriteFile(file, []byte("[default]\naws_access_key_id="+key+"\naws_secret_access_key=x\n"), 0o600))
		f.proxy.Follow(signedBy(key, s3test.Refuse(400, "ExpiredToken")))
		f.Must(storetest.Second(f.s3.Open(f.At("a"))))
	}
}

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_CONFIG_FILE="+dir+"/config")
	f.Must(os.WriteFile(dir+"/config", []byte("[default]\ncredential_process = cat "+dir+"/keys\n"), 0o600))
	for _, key := range []string{"first", "second"} {
		keys := fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":"x","Expiration":%q}`, key, time.Now().Add(renewEarly/2).Format(time.RFC3339))
		f.Must(os.WriteFile(dir+"/keys", []byte(keys), 0o600))
		f.proxy.Follow(signedBy(key, s3test.Refuse(403, "AccessDenied")))
		f.Must(f.s3.Put(f.At("a"), nil))
	}
}

func TestWithNoRegionSetTheBucketsOwnIsFound(t *testing.T) {
	f := newFixture(t, "AWS_REGION=")
	f.proxy.Follow(signedBy("/eu-west-3/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
		w.WriteHeader(http.StatusMovedPermanently)
	}))
	f.Must(errors.Join(f.s3.Put(f.At("a"), nil), f.s3.Put(f.At("b"), nil)))
	if requests := f.proxy.Requests(); len(requests) != 3 {
		t.Errorf("it took %q", requests)
	}
}

func TestAnonymousSignsNothing(t *testing.T) {
	f := newFixture(t)
	f.s3.SetAnonymous(true)
	f.proxy.Follow(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("Authorization") != "" {
			t.Error("a request is signed")
		}
		server.ServeHTTP(w, r)
	})
	f.Fails(storetest.Second(f.s3.Stat(f.bucket.Put("a", "x"))), fs.ErrPermission, "leave out --anonymous")
}

func TestACancelledReadEndsAtOnce(t *testing.T) {
	f := newFixture(t)
	f.s3.limits.stall = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	file, err := store.WithContext(ctx, f.s3).Open(f.bucket.Put("a", "x"))
	f.Must(err)
	f.proxy.Follow(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	})
	f.Fails(storetest.Second(file.ReadAt(make([]byte, 1), 0)), context.Canceled)
}

func TestALongRequestThatFailsIsTriedAgain(t *testing.T) {
	for _, code := range []string{"InternalError", "ExpiredToken"} {
		f := newFixture(t)
		f.s3.limits.stall, f.s3.limits.patience, f.s3.limits.hurry = time.Second/2, time.Second, time.Second
		tries := 0
		f.Must(f.s3.call("write", f.At("a"), func(request) error {
			if tries++; tries > 1 {
				return nil
			}
			time.Sleep(f.s3.limits.patience + time.Millisecond)
			return &smithy.GenericAPIError{Code: code}
		}))
	}
}

func TestALargeObjectMayTakeLongToComplete(t *testing.T) {
	f := newFixture(t)
	w, err := f.s3.Upload(f.At("a"))
	f.Must(errors.Join(err, w.Finish()))
	large := w.Upload()
	large.Size = 100 << 30
	hasty := newStore()
	hasty.limits.stall = 200 * time.Millisecond
	f.proxy.Follow(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost {
			time.Sleep(2 * hasty.limits.stall)
		}
		server.ServeHTTP(w, r)
	})
	f.Must(hasty.Complete(large, false))
	if posts := strings.Count(fmt.Sprint(f.proxy.Requests()), "POST"); posts != 1 {
		t.Errorf("it was completed %d times", posts)
	}
}
