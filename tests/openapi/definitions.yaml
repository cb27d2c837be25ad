apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: odds.my-group.example.com}
spec:
  group: my-group.example.com
  scope: Namespaced
  names: {plural: odds, kind: Odd, listKind: Oddities}
  versions:
  - name: v1
    served: true
    storage: true
    selectableFields: [{jsonPath: .spec.color}]
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
    schema:
      openAPIV3Schema:
        type: object
        title: An odd one
        x-kubernetes-validations: [{rule: has(self.spec), message: needs a spec}]
        properties:
          metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}
          spec:
            type: object
            required: [color, maybe]
            oneOf: [{required: [color]}, {not: {required: [replicas]}}]
            properties:
              color: {type: string, enum: [red, "1", blue], default: red, example: red, pattern: ^.+$}
              replicas: {type: integer, minimum: 0, maximum: 9, exclusiveMaximum: true, default: 0}
              ratio: {type: number, multipleOf: 0.5, default: 1.5, externalDocs: {url: "x"}}
              maybe: {type: object, nullable: true, properties: {a: {type: boolean, default: false}}}
              port: {x-kubernetes-int-or-string: true}
              spelt: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              either: {x-kubernetes-int-or-string: true, anyOf: [{minimum: 1}, {maxLength: 2}]}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {a: [1]}}
              anything: {x-kubernetes-preserve-unknown-fields: true}
              open: {type: object, additionalProperties: true}
              closed: {type: object, additionalProperties: false}
              labels:
                type: object
                required: [a]
                additionalProperties: {type: string, nullable: true, minLength: 0}
              inner:
                type: object
                x-kubernetes-embedded-resource: true
                properties: {spec: {type: object, x-kubernetes-map-type: atomic}}
              whole:
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
              x-list:
                type: array
                default: []
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [description]
                items: {type: object, required: [description], properties: {description: {type: string}}}
  - name: v2beta1
    served: true
    storage: false
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - {name: v0, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: evens.my-group.example.com}
spec:
  group: my-group.example.com
  scope: Cluster
  names: {plural: evens, kind: Even}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
