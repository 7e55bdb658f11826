package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `name = "Åda"
connect = ["127.0.0.1:4242", "[::1]:4243"]
replica = true

[radio]
port = "auto"
region = "eu868"
freq = 869525000
bw = 125000
sf = 9
cr = 5
txpower = 0
duty = 2.5

[interface.hut]
kind = "tcp-client"
address = "hut.example:4242"
passphrase = "open, sesame"
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) (Settings, error) {
	path := filepath.Join(t.TempDir(), "config.toml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path)
}

var want = Settings{
	Name: "Åda", Connect: []string{"127.0.0.1:4242", "[::1]:4243"}, Replica: true,
	Radio:     Radio{Port: "auto", Region: "eu868", Freq: 869_525_000, BW: 125_000, SF: 9, CR: 5, TxPower: new(0), Duty: new(2.5)},
	Interface: map[string]Interface{"hut": {Kind: "tcp-client", Address: "hut.example:4242", Radio: Radio{Network: Network{Passphrase: "open, sesame"}}}},
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for name, text := range map[string]string{
		"clean":          clean,
		"Windows":        "\ufeff" + with("\n", "\r\n"),
		"UTF-16":         wide,
		"capitals":       with("name", "Name", "[radio]", "[RADIO]", "tcp-client", "TCP-Client", "interface.", "Interface."),
		"spaces":         with("\n", "  \n\t", `"auto"`, `" auto "`),
		"quoted":         with("true", `"Yes"`, "= 9", `= "9"`, "2.5", `"2.5 %"`),
		"units":          with("869525000", `"869.525 MHz"`, "125000", `"125kHz"`, "= 9", `= "SF9"`, "= 5", `= "4/5"`, "= 0", `= "0 dBm"`),
		"other numbers":  with("869525000", "869.525e6", "125000", "125_000"),
		"a list as text": with(`["127.0.0.1:4242", "[::1]:4243"]`, `"127.0.0.1:4242, [::1]:4243"`),
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAMistakeIsNamedWithItsFile(t *testing.T) {
	for text, words := range map[string]string{
		"\nname = ada":                          "text needs quotes",
		"name = “ada”":                          "it holds U+201C",
		"name\u00a0= 'ada'":                     "it holds U+00A0",
		"nick = 'ada'":                          "nick is not a setting",
		"name = 'ada'\nName = 'bo'":             "name is given twice",
		"[radio]\nreplica = true":               "replica belongs above the first [heading]",
		"name = \"a\\u001bb\"":                  "on one line",
		"sf = 9":                                "did you mean radio.sf?",
		"replica = 'maybe'":                     "use true or false",
		"listen = 4242":                         "use HOST:PORT",
		"connect = 'hut:70000'":                 "use HOST:PORT",
		"radio.freq = 868.2":                    "as in 868.2MHz",
		"radio.freq = '868,2 MHz'":              "as in 868.2MHz",
		"radio.duty = '0,5'":                    "a point for decimals",
		"radio.mode = 'ap'":                     "use one of full, gateway",
		"interface.hut.address = 'hut:4242'":    "interface.hut.kind is missing",
		"interface.hut.kind = 'tcp-client'":     "interface.hut.address is missing",
		"interface.radio.kind = 'rnsd'":         "choose another name",
		"pigeonhole.extra_sizes = [1]":          "up to 8 sizes",
		"[[interface]]\npassphrase = 'sesame'":  "interface is not a setting",
		"radio.passphrase = 0x10":               "radio.passphrase needs quotes",
		"radio.passphrase = sesame # no quotes": "line 1",
	} {
		_, err := load(t, text)
		if err == nil || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), "config.toml") || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestSaveKeepsEveryValueAndTheLastFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	must(t, os.WriteFile(path, []byte("# my notes\n"), 0o644))
	must(t, want.Save(path))
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
	if old, err := os.ReadFile(path + ".old"); string(old) != "# my notes\n" {
		t.Errorf("the last file is %q, %v", old, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a file with an access code is %v, %v", info.Mode(), err)
	}
}

func TestAnEmptyValueRestoresTheDefault(t *testing.T) {
	got, err := want.With(map[string]string{"connect": "", "radio.txpower": " ", "interface.hut.kind": ""})
	if err != nil || got.Connect != nil || got.Radio.TxPower != nil || len(got.Interface) != 0 {
		t.Errorf("%+v, %v", got, err)
	}
	if len(want.Interface) != 1 || want.Radio.TxPower == nil {
		t.Error("the old settings changed too")
	}
}

func TestARadioThatIsWrongAlreadyHoldsUpNothingElse(t *testing.T) {
	wrong, err := load(t, strings.Replace(clean, "txpower = 0", "txpower = 99", 1))
	must(t, err)
	if ports := wrong.Ports(); ports[0].Problem == nil || ports[1].Problem != nil {
		t.Errorf("the ports are %+v", ports)
	}
	if wrong.NewRadioProblem(want) == nil || wrong.NewRadioProblem(wrong) != nil {
		t.Error("a problem is new only once")
	}
}

func TestByDefaultNothingOpens(t *testing.T) {
	s, err := Load(filepath.Join(t.TempDir(), "config.toml"))
	if err != nil || len(s.Ports()) > 0 || s.Metrics != "" {
		t.Errorf("%+v, %v", s.Ports(), err)
	}
}

func TestEveryKeyIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	must(t, err)
	for _, setting := range (Settings{}).List() {
		if !strings.HasPrefix(setting.Key, "spore.") && !strings.Contains(string(manual), "`"+setting.Key+"`") {
			t.Errorf("docs/configuration.md leaves out %s", setting.Key)
		}
	}
}
