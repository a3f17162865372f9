# A kind that uses the schema features which the operators' kinds do not.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object, properties: {name: {type: string, maxLength: 40}}}
          formats:
            type: object
            properties:
              byte: {type: string, format: byte}
              cidr: {type: string, format: cidr}
              date: {type: string, format: date}
              dateTime: {type: string, format: date-time}
              duration: {type: string, format: duration}
              email: {type: string, format: email}
              hostname: {type: string, format: hostname}
              ipv4: {type: string, format: ipv4}
              ipv6: {type: string, format: ipv6}
              mac: {type: string, format: mac}
              uri: {type: string, format: uri}
              uuid: {type: string, format: uuid}
              shortName: {type: string, format: k8s-short-name}
          spec:
            type: object
            x-kubernetes-validations:
            - rule: "!has(self.min__dash__size) || !has(self.ratio) || double(self.min__dash__size) < self.ratio * 2.0"
            - rule: "!has(self.from) || !has(self.until) || self.from < self.until"
            properties:
              min-size: {type: integer, minimum: 0, exclusiveMinimum: true, multipleOf: 2}
              ratio: {type: number, maximum: 100}
              from: {type: string, format: date-time}
              until: {type: string, format: date-time}
              wait:
                type: string
                format: duration
                x-kubernetes-validations: [{rule: "self <= duration('48h')"}]
              word: {type: string, pattern: '^(?i)\pL[[:alnum:]]*\z', minLength: 2}
              size:
                x-kubernetes-int-or-string: true
                x-kubernetes-validations: [{rule: "type(self) == int ? self > 0 : isQuantity(self)"}]
              generation:
                type: integer
                x-kubernetes-validations: [{rule: "self >= oldSelf.orValue(2)", optionalOldSelf: true}]
              tags:
                type: array
                maxItems: 3
                items: {type: string, maxLength: 16}
                x-kubernetes-list-type: set
                x-kubernetes-validations: [{rule: self == oldSelf}]
              ports:
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items:
                  type: object
                  required: [port]
                  properties:
                    port: {type: integer}
                    protocol: {type: string, default: TCP}
                    weight: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
              source:
                type: object
                properties: {git: {type: string}, chart: {type: string}}
                oneOf: [{required: [git]}, {required: [chart]}]
                not: {required: [git], properties: {git: {enum: [b]}}}
              template:
                type: object
                x-kubernetes-embedded-resource: true
                properties: {size: {type: integer}}
