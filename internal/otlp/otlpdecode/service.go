package otlpdecode

import (
	"strconv"
	"strings"
)

// ServiceAt is the service.name of the resource in a Problem's path. For an empty path it is the one that all resources have.
// It is empty if there is none, and refers to the body.
func (r Request) ServiceAt(path string) (service string) {
	_, rest, _ := strings.Cut(path, "[")
	digits, _, _ := strings.Cut(rest, "]")
	wanted, err := strconv.Atoi(digits)
	ofAll := err != nil
	index := 0
	for f := (fields{rest: r.wire}); f.next(); {
		if f.tag != resourcesField {
			continue
		}
		switch {
		case !ofAll && index == wanted:
			return serviceOfGroup(f.text)
		case ofAll && index == 0:
			service = serviceOfGroup(f.text)
		case ofAll && serviceOfGroup(f.text) != service:
			return ""
		}
		index++
	}
	return service
}

func serviceOfGroup(group string) (service string) {
	const attributesField, keyField, valueField, stringField = 1<<3 | sized, 1<<3 | sized, 2<<3 | sized, 1<<3 | sized
	for f := (fields{rest: lastText(group, headingField)}); f.next(); {
		if f.tag == attributesField && lastText(f.text, keyField) == "service.name" {
			service = lastText(lastText(f.text, valueField), stringField)
		}
	}
	return service
}

func lastText(message string, tag uint64) (text string) {
	for f := (fields{rest: message}); f.next(); {
		if f.tag == tag {
			text = f.text
		}
	}
	return text
}
