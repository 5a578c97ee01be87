package hdfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/google/go-cmp/cmp"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"

	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

// siteProfile has the settings that RHEL ships, and includes the directory given after it.
const siteProfile = `[logging]
    default = FILE:/var/log/krb5libs.log
[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 24h
    renew_lifetime = 7d
    forwardable = true
    rdns = false
    pkinit_anchors = FILE:/etc/pki/tls/certs/ca-bundle.crt
    spake_preauth_groups = edwards25519
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
#    default_realm = EXAMPLE.COM
    default_ccache_name = KEYRING:persistent:%{uid}
[realms]
[domain_realm]
includedir `

func TestKerberosConfiguration(t *testing.T) {
	dir := configure(t,
		"conf.d/crypto-policies", "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192\ndefault_tgs_enctypes = aes128-cts,camellia128-cts\n",
		"conf.d/site.conf", "\ufeff[libdefaults]\r\n default_realm = \"A.TEST\"\r\n forwardable = off\r\n dns_lookup_kdc = nil\r\n clockskew = 10m\r\n"+
			" A.TEST = {\r\n  default_realm = INNER\r\n }\r\n"+
			"[realms]\r\n A.TEST =\r\n {\r\n  auth_to_local_names = {\r\n   kdc = somebody\r\n  }\r\n  kdc = one # the first\r\n"+
			"  auth_to_local = RULE:[1:$1@$0](^.{1,8}@A)s/@.*//\r\n }\r\n[domain_realm]\r\n .A.test = A.TEST\r\n",
		"conf.d/site.conf.rpmsave", "[realms]\nOLD = {\nkdc = old\n}\n",
		"second", "[libdefaults]\ndefault_realm = LATE\n[realms]\nA.TEST = {\nkdc = [::1]:750\n}\n")
	f := storetest.Fixture{T: t}
	f.Must(os.WriteFile(dir+"/krb5.conf", []byte(siteProfile+dir+"/conf.d/\n"), 0o644))
	t.Setenv("KRB5_CONFIG", dir+"/absent:"+dir+"/krb5.conf:"+dir+"/second")
	settings, err := loadProfile()
	f.Must(err)
	want := krbconfig.New()
	want.LibDefaults.DefaultRealm, want.LibDefaults.Forwardable, want.LibDefaults.Clockskew = "A.TEST", true, 10*time.Minute
	want.LibDefaults.DefaultTGSEnctypeIDs = []int32{etypeID.AES128_CTS_HMAC_SHA1_96}
	want.Realms = []krbconfig.Realm{{Realm: "A.TEST", KDC: []string{"one:88", "[::1]:750"}}}
	want.DomainRealm[".a.test"] = "A.TEST"
	if diff := cmp.Diff(want, settings.forLibrary()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	t.Setenv("KRB5CCNAME", "")
	t.Setenv("TMPDIR", dir)
	inFile := profile{{[]string{"libdefaults", "default_ccache_name"}, "FILE:%{TEMP}/second"}}
	if keyring, file := settings.ticketCache(), inFile.ticketCache(); filepath.Dir(keyring) != "/tmp" || file != dir+"/second" {
		t.Errorf("the caches are %s and %s", keyring, file)
	}
	for text, word := range map[string]string{"include " + dir + "/second": "includes itself", "includedir " + dir + "/none": "/none"} {
		f.Must(os.WriteFile(dir+"/second", []byte(text), 0o644))
		_, err := loadProfile()
		f.Fails(err, errors.Unwrap(err), "Kerberos configuration", word)
	}
}

// giveTokens makes this process a container with a token for each service, after one of YARN's.
func giveTokens(t *testing.T, services ...string) {
	tokens := []*gohdfs.Token{{Kind: "YARN_AM_RM_TOKEN", Service: "127.0.0.1:1"}}
	for _, service := range services {
		tokens = append(tokens, &gohdfs.Token{Kind: gohdfs.HDFSDelegationTokenKind, Service: service, Password: storetest.Noise(200)})
	}
	file := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(file, tokenFile(tokens), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(tokenVariable, file)
	t.Setenv("KRB5CCNAME", file+".none")
}

func TestATokenIsChosenByItsService(t *testing.T) {
	secure := []string{
		"hadoop.security.authentication=kerberos", "dfs.nameservices=ha,plain", "dfs.ha.namenodes.ha=a,b",
		"dfs.namenode.rpc-address.ha.a=127.0.0.1:11", "dfs.namenode.rpc-address.ha.b=127.0.0.1:12", "dfs.namenode.rpc-address.plain=127.0.0.1:13",
	}
	identify := func(authority string, more ...string) (login, error) {
		configure(t, "core-site.xml", site(slices.Concat(secure, more)...))
		conf, err := loadConfig()
		if err != nil {
			t.Fatal(err)
		}
		return conf.identify(authority, new(gohdfs.ClientOptionsFromConf(conf.values)))
	}
	giveTokens(t, "127.0.0.1:2", "localhost:3", "127.0.0.1:13", "ha-hdfs:ha", "ha-hdfs:other")
	for authority, want := range map[string]string{
		"localhost:2": "127.0.0.1:2", "localhost:3": "localhost:3", "plain": "127.0.0.1:13", "ha": "ha-hdfs:ha", "127.0.0.1:12": "ha-hdfs:ha",
	} {
		if who, err := identify(authority); err != nil || who.token.Service != want {
			t.Errorf("%s got %+v, %v", authority, who.token, err)
		}
	}
	f := storetest.Fixture{T: t}
	f.Fails(storetest.Second(identify("localhost:1")), fs.ErrPermission, "has no token for 127.0.0.1:1", "kinit")
	f.Fails(storetest.Second(identify("ha", "hadoop.rpc.protection=privacy")), errors.ErrUnsupported, "hadoop.rpc.protection", "needs a ticket")

	giveTokens(t, "192.0.2.1:2")
	if who, err := identify("localhost:2"); err != nil || who.token == nil {
		t.Errorf("the only token was not tried: %v", err)
	}
}

func TestWithoutKerberosNothingIsLent(t *testing.T) {
	f := newFixture(t)
	dir := t.TempDir()
	env, revoke, err := store.Delegate(store.Mux{"file": store.Local{}, "hdfs": f.Store}, dir)
	f.Must(err)
	revoke()
	if left, _ := os.ReadDir(dir); len(env)+len(left) > 0 {
		t.Errorf("it lent %q and %v", env, left)
	}
}
