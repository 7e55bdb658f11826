package invite

import (
	"reflect"
	"strings"
	"testing"
)

func TestInvitesAsPeoplePasteThem(t *testing.T) {
	want := Peer{Address: [8]byte{0xab}, Name: "Ada L+ö", Bridges: []string{"tcp:hut.example:7373"}}
	link := want.String()
	for _, text := range []string{link, " " + link[:20] + "\r\n  " + link[20:] + "\n", "SPORE:AB" + link[8:], strings.Replace(link, "%2B", "+", 1) + "&x=1"} {
		if got, err := ParsePeer(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	if got, err := ParsePeer("ab00 0000 0000 0000"); err != nil || got.Address != want.Address {
		t.Errorf("a bare address: %v", err)
	}
	group := Group{Key: [32]byte{1}, Name: "club"}.String()
	if _, err := ParsePeer(strings.Replace(link, "Ada", "Eve", 1)); err == nil {
		t.Error("an altered invite passed")
	}
	if _, err := ParseGroup(group[:len(group)-7]); err == nil {
		t.Error("a topic's invite passed without its checksum")
	}
}

func FuzzInvite(f *testing.F) {
	f.Add(Peer{Name: "a b", Bridges: []string{"tcp:x"}}.String())
	f.Add(Group{Name: "club"}.String())
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParsePeer(text); err == nil && len(p.String()) <= maxLength {
			if again, err := ParsePeer(p.String()); err != nil || again.Address != p.Address {
				t.Fatalf("%+v: %v", p, err)
			}
		}
		if g, err := ParseGroup(text); err == nil && len(g.String()) <= maxLength {
			if again, err := ParseGroup(g.String()); err != nil || again != g {
				t.Fatalf("%+v: %v", g, err)
			}
		}
	})
}
