package portable

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// screenJSON is strict where the codec is lenient.
func screenJSON(data []byte) ([]byte, error) {
	if !json.Valid(data) || !utf8.Valid(data) {
		return nil, errors.New("it is not one JSON value in UTF-8")
	}
	return data, nil
}

// screenCBOR keeps tags from the codec, which rounds times and big numbers and
// recurses without limit on nested tags. It drops the tags that add nothing to
// their content (RFC 8949, 3.4.1 and 3.4.6), and refuses the rest.
func screenCBOR(data []byte) ([]byte, error) {
	const (
		bytesType, textType, tagType = 2, 3, 6
		timeTag, selfTag             = 0, 55799
		indefinite                   = 31
	)
	errShort := errors.New("it ends early")
	kept := make([]byte, 0, len(data))
	for len(data) > 0 {
		major, info, size := data[0]>>5, data[0]&31, 1
		argument := uint64(info)
		if 24 <= info && info <= 27 {
			if size, argument = 1+1<<(info-24), 0; size > len(data) {
				return nil, errShort
			}
			for _, b := range data[1:size] {
				argument = argument<<8 | uint64(b)
			}
		}
		if (major == bytesType || major == textType) && info != indefinite {
			if argument > uint64(len(data)-size) {
				return nil, errShort
			}
			size += int(argument)
		}
		switch {
		case major != tagType:
			kept = append(kept, data[:size]...)
		case argument != timeTag && argument != selfTag || size == len(data):
			return nil, fmt.Errorf("it has tag %d: send times as RFC 3339 text, and big numbers as decimal text", argument)
		}
		data = data[size:]
	}
	return kept, nil
}
