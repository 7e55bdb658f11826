package spore

import (
	"bytes"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
)

// deliver gives the user an arrival that is for them (§5.2), and reports whether it is dealt with.
func (n *Node) deliver(a *arrival) bool {
	switch {
	case a.Type != envelope.Data || a.sender == n.address:
		return false
	case a.Dest == n.address:
		return n.takeDirect(a)
	case a.Dest == Address{} && a.Has(envelope.Encrypted):
		return n.takeHidden(a)
	case a.Dest == Address{}:
		return n.showFile(a, Message{}, nil) || utf8.Valid(a.Payload) && n.show(a, Message{}, a.Payload)
	}
	if t := n.topics.Get(a.Dest); t != nil && t.Following {
		return n.takePost(t, a)
	}
	if len(a.Payload) > 0 && a.Payload[0] == tagFeed && a.verified() {
		n.rumours.Put(a.Dest, struct{}{})
	}
	return false
}

// show emits m with the text or file in content, unless content is of a kind that is not for people.
func (n *Node) show(a *arrival, m Message, content []byte) bool {
	if !m.Encrypted {
		if _, ok := file.ParseManifest(content); ok {
			return n.showFile(a, m, nil)
		}
	}
	text := string(bytes.TrimPrefix(content, []byte{tagFeed}))
	if !forPeople(text) {
		return false
	}
	m.Text = strings.ToValidUTF8(text, "\ufffd")
	n.emitMessage(a, m)
	return true
}

func (n *Node) emitMessage(a *arrival, m Message) {
	m.ID, m.From = a.id, a.sender
	m.Written = time.Unix(int64(a.Expiry), 0).Add(-mailLife)
	if a.verified() {
		n.sender(a)
	}
	n.emit(m)
}

// forPeople is false for the tagged payloads, whose first byte is below a tab, and for the
// reference's direct-link signalling.
func forPeople(text string) bool {
	rest, _ := strings.CutPrefix(text, "SPDR")
	return text != "" && (rest == "" || rest[0] >= '\t')
}

// outgoingText drops leading control characters, which other nodes would take for a tag.
func outgoingText(text string) string { return strings.TrimLeftFunc(text, unicode.IsControl) }
