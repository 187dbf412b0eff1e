export { currentStep, inStep } from '../../client/adapter.js'
