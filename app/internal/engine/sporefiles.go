package engine

import (
	"cmp"
	"strings"
	"time"

	"roost/app/api"
	"roost/proto/spore"
	"roost/store"
)

func init() { writes(api.FetchMagnet, onSpore((*sporeSide).fetchMagnet)) }

func magnetOf(m store.Message) spore.ID { return store.ParseSporeRef(m.Ref).Magnet }

// fetchFree fetches the files of contacts and keyed topics that were offered while no airtime was at stake.
func (s *sporeSide) fetchFree(now time.Time) {
	for _, magnet := range s.free {
		_ = s.node.Fetch(now, magnet) // with too many under way, it stays an offer
	}
	s.free = nil
}

func (s *sporeSide) fetch(now time.Time, m store.Message) error {
	if !m.HasFile || s.records.HasAttachment(m.ID) {
		return refuse("message %d is someone else's, and has no file to fetch", m.ID)
	}
	s.DB.SetMessageState(m.ID, m.State, "")
	return refusal(s.node.Fetch(now, magnetOf(m)))
}

// fetchMagnet gives a link that came by some other way a line in the history, to show its progress and hold its file.
func (s *sporeSide) fetchMagnet(now time.Time, link api.Magnet) (api.Message, error) {
	magnet, ok := spore.FindMagnet(link.Magnet + " spore:" + strings.TrimSpace(link.Magnet))
	if !ok {
		return api.Message{}, misuse("a magnet is spore: and 32 hex digits, as the sender's log shows it")
	}
	if err := s.node.Fetch(now, magnet); err != nil {
		return api.Message{}, refusal(err)
	}
	target := peerTarget(spore.Address{})
	id := s.DB.AddMessage(store.Message{
		Conversation: s.conversationWith(target), State: api.Received, Time: s.Host.Wall(), Text: "spore:" + magnet.String(),
		HasFile: true, Ref: store.SporeRef{Magnet: magnet}.Bytes(),
	})
	s.takeEvents()
	row, _ := s.DB.Message(id)
	return s.messages(now, target, []store.Message{row})[0], nil
}

func (s *sporeSide) cancelFetch(m store.Message) error {
	if _, ok := s.fetches[magnetOf(m)]; !ok {
		return refuse("message %d is someone else's, and its file is not being fetched", m.ID)
	}
	s.node.CancelFetch(magnetOf(m))
	delete(s.fetches, magnetOf(m))
	return nil
}

// fetched takes news of a fetch. A whole file is copied to its messages, since its parts expire.
func (s *sporeSide) fetched(f spore.File) {
	if s.changed = true; f.Problem == "" && f.Have < f.Parts {
		s.fetches[f.Magnet] = f
		return
	}
	delete(s.fetches, f.Magnet)
	data, err := s.node.ReadFile(f.Magnet)
	for _, m := range s.records.Offers(f.Magnet) {
		if f.Problem != "" || err != nil {
			m.Note = cmp.Or(f.Problem, "the file's parts were lost")
		} else {
			m.FileName, m.FileSize = f.Name, f.Size
			s.DB.SetAttachment(m.ID, data)
		}
		s.DB.SetMessage(m)
	}
}

func (s *sporeSide) dressFile(row store.Message, m *api.Message) {
	magnet := magnetOf(row)
	switch f, fetching := s.fetches[magnet]; {
	case row.Mine:
		if !isDirect(m.Target) && m.State != api.Queued {
			m.Note = cmp.Or(m.Note, "spore:"+magnet.String())
		}
	case s.records.HasAttachment(row.ID):
	case fetching:
		m.File.Done, m.File.Parts, m.Note = f.Have, f.Parts, cmp.Or(s.trouble(), "fetching from a neighbour that has it")
	default:
		m.File.Done, m.File.Parts, m.Note = 0, max(1, s.node.Parts(magnet)), phrases(m.Note, "`retry` fetches it")
	}
}

func (s *sporeSide) file(m store.Message) ([]byte, error) {
	data, found := s.DB.Attachment(m.ID)
	if f, fetching := s.fetches[magnetOf(m)]; !found && fetching {
		return nil, refuse("the file of message %d is still arriving: %d of %d parts", m.ID, f.Have, f.Parts)
	}
	if !found {
		return nil, refuse("the file of message %d is only on offer; `retry %[1]d` fetches it", m.ID)
	}
	return data, nil
}
