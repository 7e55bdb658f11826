package armor

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func FuzzArmor(f *testing.F) {
	f.Add("see ~S1.AEAB\n.G23QRDA~ and ~s1.", []byte("wire"))
	f.Add("~S1.cut short", []byte{1})
	f.Fuzz(func(t *testing.T, noise string, wire []byte) {
		text := noise + "\r\n" + strings.Join(strings.Split(strings.ToLower(Encode(wire)), ""), "\r\n ")
		blocks := slices.Collect(Scan([]byte(text)))
		if last := blocks[len(blocks)-1]; last.Err != nil || !bytes.Equal(last.Wire, wire) {
			t.Fatalf("after %q: %+v", noise, last)
		}
	})
}
